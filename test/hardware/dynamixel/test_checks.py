import numpy as np
import pytest

from sim2real.cli.main import main
from sim2real.hardware.dynamixel import registers as reg

FLAT = np.zeros(16)


def test_a_sound_hand_passes_once_its_fingers_have_been_curled(rig):
    hand = rig(pose=FLAT)
    (only,) = hand.doctor()
    assert only.startswith("warning: 11 joints were not seen to curl")
    hand.emulator.inject("curling")
    assert hand.doctor(2.2) == []
    assert hand.emulator.counts["commands"] == 0


def test_a_backwards_finger_is_found_as_it_is_curled(rig):
    found = rig("backwards_finger", "curling", pose=FLAT).doctor(2.2)
    assert [text.split()[1] for text in found] == ["middle_mcp", "middle_pip", "middle_dip"]
    assert all(text.startswith("problem") and "bends backwards" in text for text in found)


@pytest.mark.parametrize(
    ("angle", "words"), [(0, "quarter turn off"), (1, "reads 147°, where it cannot be. Its horn")]
)
def test_a_turned_horn_is_found(rig, angle, words):
    found = rig("turned_horn", pose=angle * np.eye(16)[5]).doctor()[0]
    assert "middle_mcp (id 5)" in found and words in found


@pytest.mark.parametrize(
    ("register", "value", "words"),
    [
        (reg.DRIVE_MODE, 1, "problem: index_mcp (id 1) has Drive Mode 1, and would bend backwards"),
        (reg.DRIVE_MODE, 8, "would start by itself"),
        (reg.MODEL, 1020, "is model 1020"),
        (reg.HARDWARE_ERROR, 1, "reports a voltage out of range"),
    ],
)
def test_a_servo_that_is_unfit_is_named(rig, register, value, words):
    hand = rig()
    hand.emulator.servos[1][register] = value
    assert words in hand.doctor()[0]


def test_the_factorys_return_delay_is_warned_of(rig):
    hand = rig()
    for servo in hand.emulator.servos:
        servo[reg.RETURN_DELAY] = 250
    assert "wait 8 ms in all" in hand.doctor()[0]


def test_a_silent_servo_does_not_hide_those_after_it(rig):
    (only,) = rig("silent_servo").doctor()
    assert "from middle_mcp (id 5). Check" in only


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --backend dynamixel --robot leap", "needs the hand's serial port"),
        ("run --backend dynamixel --port /dev/null", "no hand of 16 position servos"),
        ("emulate dynamixel --profile go2", "no hand of 16 position servos"),
        ("emulate leap --inject tilt", "no fault 'tilt'"),
        ("emulate leap --task reach", "--task is for the feetech"),
    ],
)
def test_what_does_not_fit_is_refused(capsys, arguments, cause):
    assert main(arguments.split()) == 2
    assert cause in capsys.readouterr().err
