from pathlib import Path

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.policy.gamepad import Gamepad, Intent, Pad

SAMPLE = Path(__file__).parents[1] / "formats" / "gamepad_1.yaml"
UNTOUCHED = [0, 0, 1, 0, 0, 1, 0, 0]  # Released triggers read 1.
PUSHED = [0.25, 1, 1, -0.5, 0, 1, 0, 0]
A, B, X, LB, START = 0, 1, 2, 4, 7
STILL = (0, 0, 0)


def down(*indices, count=11):
    return [int(index in indices) for index in range(count)]


@pytest.fixture
def pad():
    pad = Pad(Gamepad.load("xbox"))
    assert pad.update(UNTOUCHED, down(), 0.0) == Intent()
    return pad


@pytest.mark.parametrize("name", ["xbox", "xbox_bluetooth", "playstation", "game_controller"])
@pytest.mark.parametrize("count", [0, 11, 13, 15, 21])
def test_an_untouched_pad_asks_for_nothing_under_any_map(name, count):
    pad = Pad(Gamepad.load(name))
    for step in range(3):
        assert pad.update(UNTOUCHED, down(count=count), step * 0.05)[:2] == (None, "")


@pytest.mark.parametrize(
    ("name", "axes", "count", "shoulder", "start"),
    [
        ("xbox", PUSHED, 11, 4, 7),
        ("playstation", PUSHED, 13, 4, 9),
        ("xbox_bluetooth", [0.25, 1, -0.5, 0, 1, 1, 0, 0], 15, 6, 11),
        ("game_controller", [0.25, 1, -0.5, 0, 0, 0], 21, 9, 6),
    ],
)
def test_each_shipped_map_drives_starts_and_stops(name, axes, count, shoulder, start):
    layout = Gamepad.load(name)
    pad = Pad(layout)
    pad.update([0] * len(axes), down(count=count), 0.0)
    intent = pad.update(axes, down(shoulder, start, count=count), 0.05)
    assert intent == Intent((1, 0.25, -0.5), "start")
    assert [layout.stops(b) for b in ([0, 1], down(A, X, count=count), [1], [])] == [1, 0, 0, 0]


def test_it_drives_only_while_enabled_and_not_beside_the_estop(pad):
    assert pad.update(PUSHED, down(LB), 0.05).sticks == (1, 0.25, -0.5)
    assert pad.update(PUSHED, down(), 0.1).sticks is None
    pad.update(UNTOUCHED, down(), 0.15)
    assert pad.update(PUSHED, down(LB, B, A), 0.2) == Intent()


@pytest.mark.parametrize("axes", [PUSHED, [np.nan, *UNTOUCHED[1:]]])
def test_a_stick_that_was_off_centre_before_enabling_must_come_back_first(pad, axes):
    pad.update(axes, down(), 0.05)
    intent = pad.update(PUSHED, down(LB), 0.1)
    assert intent.sticks == STILL and "Centre" in intent.problem
    pad.update(UNTOUCHED, down(LB), 0.15)
    assert pad.update(PUSHED, down(LB), 0.2) == Intent((1, 0.25, -0.5))


def test_a_button_acts_once_as_it_goes_down_and_only_sitting_needs_no_enable(pad):
    held = [(A,), (A, LB), (LB,), (LB, A), (LB, A), (LB, START), (X,), (X, LB, A), (LB,), (LB, X)]
    presses = [pad.update(UNTOUCHED, down(*buttons), 0.1).press for buttons in held]
    assert presses == ["", "", "", "stand", "", "start", "sit", "", "", "sit"]


def test_what_is_down_at_first_or_after_a_silence_starts_nothing(pad):
    assert Pad(Gamepad.load("xbox")).update(PUSHED, down(LB, X), 0.0)[:2] == (STILL, "")
    assert pad.update(PUSHED, down(LB, A, START), 0.51)[:2] == (STILL, "")
    assert pad.update(UNTOUCHED, down(X), 60.0).press == "sit"


def test_a_pad_of_another_layout_is_ignored_and_its_map_is_named(pad):
    intent = pad.update(PUSHED, down(LB, START, count=13), 0.05)
    assert intent[:2] == (None, "") and "gamepad to playstation or a map" in intent.problem


def test_the_next_policy_needs_the_enable_button_and_a_map_of_format_2():
    for name, last in (("gamepad_1.yaml", ""), ("gamepad_2.yaml", "next_policy")):
        pad = Pad(Gamepad.load(SAMPLE.with_name(name)))
        held = [(4, 5), (), (4,), (5,), (4, 5)]
        presses = [pad.update([0] * 4, down(*buttons, count=6), 0.1).press for buttons in held]
        assert presses == ["", "", "", "", last]


def test_a_file_of_format_1_is_read():
    layout = Gamepad.load(SAMPLE)
    assert layout.sticks([0.1, 0.2, 0.3, 0.4]) == (-0.4, 0.3, 0.1)
    assert layout.stops([0, 0, 0, 1]) and layout.fits(4, 8) and not layout.fits(4, 9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("estop: 3", "estop: 5", "enable and estop are both 5"),
        (", estop: 3", "", "'buttons.estop' is missing"),
        ("estop: 3", "estop: -1", "greater than or equal to 0"),
        ("estop: 3", "estop: true", "should be a number"),
        ("estop: 3", "estop: 6", "the pad has 6 buttons"),
        ("forward: 3", "forward: 4", "the pad has 4 axes"),
        ("enable", "enabel", "enable"),
        ("format: 1", "format: 3", "Upgrade"),
    ],
)
def test_a_wrong_map_is_refused(tmp_path, old, new, message):
    (path := tmp_path / "pad.yaml").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(Refusal, match=message):
        Gamepad.load(path)
