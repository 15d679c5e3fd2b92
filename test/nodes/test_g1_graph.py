"""The whole graph on the G1's emulator. It is real time, so nothing here needs a balance."""

import signal

import pytest

from sim2real.bench.safety.rig import Rig
from sim2real.nodes.options import Options

WAIT = 60  # s. Only a hang should reach it.


@pytest.mark.slow
def test_it_is_lowered_once_it_has_its_pose_and_goes_limp_only_once_it_hangs(g1, tmp_path):
    windows = "state_timeout: 1\n  command_timeout: 1\n  clock_jump: 5\n  tracking: {window: 5}"
    path = tmp_path / "patient.yaml"
    path.write_text(g1.yaml_text.replace("hazards:\n", f"hazards:\n  {windows}\n"))
    with Rig(Options(robot=str(path))) as rig:
        emulator, gantry = rig.emulator, rig.emulator.robot.gantry
        assert (emulator.counts["commands"], emulator.built_in.mode) == (0, "ai")
        rig.arm()
        assert emulator.built_in.mode == "" and gantry.carrying > 0.9
        assert rig.until(lambda: rig.call("policy/stand")[0], WAIT)
        assert "not reached its pose" in rig.call("policy/start")[1]
        assert rig.until(lambda: gantry.carrying < 0.2, WAIT), rig.log()
        rig.launcher.processes["safety_monitor"].send_signal(signal.SIGTERM)
        assert rig.until(lambda: rig.damping_since, WAIT)
        assert gantry.carrying > 0.65 and emulator.counts["corrupt_commands"] == 0
