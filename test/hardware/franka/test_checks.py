import re
from dataclasses import replace

import numpy as np
import pytest

from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.hardware.driver import Setup
from sim2real.hardware.franka import checks
from sim2real.hardware.franka.fci import Mode
from sim2real.hardware.franka.plugin import DRIVER
from sim2real.robot.profile import Profile


def test_the_doctor_names_a_reflex_and_a_weight_and_changes_nothing(unconnected, arm):
    rig, emulator = unconnected.connect(), unconnected.emulator
    rig.engage()
    emulator.inject("collision", 0.002)
    rig.until(lambda: not rig.backend.engaged)
    rig.beside(rig.backend.close)
    rig.backend, taken = None, emulator.counts["commands"]
    emulator.inject("payload")
    setup = Setup(arm, {"address": rig.server.address}, "/")
    found = {each.check: each for each in rig.beside(list, DRIVER.examine(setup, 0.2))}
    assert " ".join(found) == "link mode rate loss kinematics wrench priority speed"
    assert "(cartesian_reflex)" in found["mode"].message
    assert found["kinematics"].level == "ok"
    assert found["wrench"].level == "problem" and "14.7 N" in found["wrench"].message
    assert (emulator.mode, emulator.counts["commands"]) == (Mode.REFLEX, taken)


@pytest.mark.parametrize(
    ("taken", "gap", "level"),
    [
        (1995, 3, "ok"),
        (1950, 3, "warning"),
        (1985, 12, "warning"),
        (1700, 3, "problem"),
        (1980, 21, "problem"),
    ],
)
def test_lost_states_are_judged(taken, gap, level):
    assert checks.judge_loss(2000, taken, gap).level == level


@pytest.mark.parametrize(
    ("force", "words"), [(0, "blind"), (2.9, "N·m."), (3.1, "may drift"), (10.1, "bars arming")]
)
def test_the_wrench_at_rest_is_judged(arm, force, words):
    assert words in checks.judge_wrench(arm, np.array([0, force, 0, 0, 0, 0])).message


def test_a_missing_priority_is_told(arm):
    assert "rtprio" in next(checks.judge_computer(arm, real_time=False, emulated=True)).message


@pytest.mark.parametrize("text", ["", "robot", "127.0.0.1:1337", "0.0.0.0", "224.0.0.1", "::1"])
def test_an_address_must_be_named(arm, text):
    with pytest.raises(Refusal, match="Give --address"):
        DRIVER.plan(Setup(arm, {"address": text}, "/"))


def test_what_it_cannot_drive_is_refused(arm, go2):
    setup = Setup(arm, {"address": " 127.0.0.1 "}, "/")
    assert DRIVER.plan(setup) == {"address": "127.0.0.1"}
    assert DRIVER.claim(setup.settings, "/") == "the Franka at 127.0.0.1"
    text = re.sub(r"damping: \[200.*", "damping: [900, 20]\n  control: admittance", arm.yaml_text)
    for change, cause in [
        ({"profile": go2}, "cannot drive 'go2'"),
        ({"profile": Profile.parse(text, arm.urdf_text, "stiff")}, "to be impedance"),
    ]:
        with pytest.raises(Refusal, match=cause):
            DRIVER.plan(replace(setup, **change))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["panda", "--inject", "tilt"], "no fault 'tilt'"),
        (["franka", "--deadline", "0"], "--deadline is 0"),
        (["franka", "--address", "0.0.0.0"], "Give --address"),
        (["franka", "--profile", "go2"], "cannot drive 'go2'"),
    ],
)
def test_the_emulator_refuses_bad_flags(arm, capsys, arguments, cause):
    assert main(["emulate", *arguments]) == 2
    assert cause in capsys.readouterr().err
