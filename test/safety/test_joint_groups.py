"""An arm keeps every check that its profile gives the means for."""

import numpy as np
import pytest

from arm_rig import ALL_HOLD, GRIPPER, PAN, POSE, WITH_JAW, ArmRig, ask, moved, regrouped


@pytest.mark.parametrize("hand", [True, False])
@pytest.mark.parametrize(("groups", "fault"), [(ALL_HOLD, "not_following"), (WITH_JAW, None)])
def test_only_a_joint_that_grips_may_stall(so101, groups, fault, hand):
    rig = ArmRig(regrouped(so101, groups, hand=hand))
    rig.command = ask(moved(POSE, GRIPPER, -0.5))
    rig.run(2)
    assert (rig.monitor.fault and rig.monitor.fault.name) == fault
    assert rig.sent.kp.all() and rig.sent.limit.all()


def test_an_arm_without_a_hand_keeps_to_its_joints_speeds_and_stops_and_holds(so101):
    rig = ArmRig(regrouped(so101, ALL_HOLD, hand=False), power=0.5)
    rig.command, path = ask(moved(POSE, PAN, 9)), []

    def follow():
        rig.q = rig.sent.position
        path.append(rig.q[PAN])

    rig.monitor.inputs.excused = ("sensor_mismatch",)  # The scripted joints report no speed.
    rig.run(3, follow)
    assert np.diff(path).max() == pytest.approx(0.5 * 0.5 * 4.7 * 0.05)
    assert path[-1] == pytest.approx(so101.allowed.upper[PAN] - 0.04)
    assert set(rig.clamps) == {"target_rate", "position"} and rig.monitor.mode.driven
    rig.monitor.report("operator", {"estop": "pressed"}, rig.now)
    rig.command = ask(POSE)
    rig.run(1, follow)
    assert rig.sent.position[PAN] == path[299] and rig.sent.kp.all()
