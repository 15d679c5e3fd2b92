import math
import struct

from sim2real.hardware.unitree.remote import SILENCE, Remote, pack

L2, START, A, B, DOWN = 1 << 5, 1 << 2, 1 << 8, 1 << 9, 1 << 14


def raw(buttons=0, lx=0.0, rx=0.0, ry=0.0, ly=0.0):
    data = bytearray(b"\x55\x51" + bytes(38))
    struct.pack_into("<Hfff", data, 2, buttons, lx, rx, ry)
    struct.pack_into("<f", data, 20, ly)
    return bytes(data)


def test_sticks_pushed_right_and_forward_mean_right_forward_and_a_right_turn():
    remote = Remote()
    remote.update(raw(lx=0.25, rx=0.5, ry=1.0, ly=0.75), 0)
    assert remote.axes == (-0.25, 0.75, -0.5)
    assert pack(["L2", "A"], lx=0.25, ly=0.75, rx=0.5) == raw(L2 | A, lx=0.25, rx=0.5, ly=0.75)


def test_a_broken_stick_is_bounded():
    remote = Remote()
    remote.update(raw(lx=math.nan, rx=math.inf, ly=7), 0)
    assert remote.axes == (0, 1, 0)


def test_a_button_acts_once_as_it_goes_down_and_not_if_it_was_down_at_start_up():
    remote = Remote()
    held = (START, 0, A, L2 | A, L2 | A, START, L2 | DOWN)
    actions = [remote.update(raw(buttons), 0) for buttons in held]
    assert actions == [[], [], [], ["stand"], [], ["start"], ["sit"]]


def test_b_is_the_estop_with_or_without_other_buttons_and_silences_them():
    remote = Remote()
    remote.update(raw(), 0)
    for buttons in (B, L2 | B, START | B):
        assert remote.update(raw(buttons), 0) == []
        assert remote.estop


def test_a_remote_that_was_heard_is_lost_after_three_seconds():
    remote, lost = Remote(), []
    for data, now in ((SILENCE, 0), (SILENCE, 9), (raw(), 10), (SILENCE, 12.9), (SILENCE, 13)):
        remote.update(data, now)
        lost.append(remote.lost)
    assert lost == [False, False, False, False, True]
    remote.update(raw(), 14)
    assert not remote.lost
