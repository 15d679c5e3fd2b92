import numpy as np
import pytest

from arm_rig import ALL_HOLD, regrouped
from live_graph import run
from sim2real import Refusal
from sim2real.bags.log import read_log
from sim2real.cli.main import main
from sim2real.nodes.graph import plan
from sim2real.nodes.options import Options


def test_hardware_waits_to_be_armed_is_not_handed_back_and_a_simulator_hangs():
    real = {
        n.name: n.parameters
        for n in plan(Options("go2", link={"interface": "lo"}, excite=True)).nodes
    }
    assert "policy" not in real and "excitation" in real and not real["autopilot"]["arm"]
    assert real["hardware_driver"]["hand_back"] is False
    assert plan(Options(excite=True)).nodes[0].parameters["hanging"]


def test_what_makes_no_sense_is_refused(capsys):
    with pytest.raises(Refusal, match="Leave out course"):
        plan(Options(excite=True, course="short"))
    with pytest.raises(Refusal, match="A twin is for a simulator"):
        plan(Options("go2", link={"interface": "lo"}, excite=True, twin="twin.yaml"))
    with pytest.raises(Refusal, match="Set servo_kp and servo_kd"):
        plan(Options("ros2_control", excite=True))
    assert main(["excite"]) == 2
    assert "--record DIR" in capsys.readouterr().err


@pytest.mark.slow
def test_the_graph_shakes_the_twin_until_told_to_sit_and_ends_by_itself(go2, tmp_path):
    (tmp_path / "twin.yaml").write_text("parameters: {strength: {FL_hip_joint: 0.5}}")
    arguments = "--excite", "--backend", "mujoco", "--twin", "twin.yaml", "--record", "bag"
    with run(tmp_path, *arguments) as session:
        session.probe.wait(lambda: session.probe.phase == "running")
        session.probe.wait_steps(50)
        session.probe.insist("policy/sit")
        assert session.finish() == 1
        assert (session.result["completed"], session.result["faults"]) == (False, [])
        assert session.survivors() == []
    [segment] = read_log(tmp_path / "bag").segments
    assert np.ptp(segment.positions[-400:], axis=0).min() > 0.02
    asked = segment.commands.torque(segment.positions, segment.velocities)
    ratios = np.sum(segment.efforts * asked, axis=0) / np.sum(asked**2, axis=0)
    np.testing.assert_allclose(ratios[[0, 3]], [0.5, 1], atol=0.1)


@pytest.mark.slow
def test_an_arm_with_no_hand_and_no_shipped_policy_is_shaken_and_recorded(so101, tmp_path):
    (tmp_path / "arm.yaml").write_text(regrouped(so101, ALL_HOLD, hand=False).yaml_text)
    arguments = "--excite", "--backend", "mujoco", "--robot", "arm.yaml", "--record", "bag"
    with run(tmp_path, *arguments) as session:
        session.probe.wait(lambda: session.probe.phase == "running")
        session.probe.wait_steps(75)
        session.probe.insist("policy/sit")
        assert (session.finish(), session.result["faults"]) == (1, [])
    [segment] = read_log(tmp_path / "bag").segments
    assert np.ptp(segment.positions, axis=0).min() > 0.02
    assert np.abs(segment.positions[-1] - so101.keys.poses.rest).max() < 0.08
