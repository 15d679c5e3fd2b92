import re

import pytest

from arm_rig import ALL_HOLD, WITH_JAW, regrouped
from sim2real.errors import Refusal
from sim2real.evaluate.fingerprint import fingerprint
from sim2real.evaluate.passes import require_pass
from sim2real.hardware.feetech.checks import require_servos
from sim2real.robot.groups import JointGroup
from sim2real.robot.profile import Profile

ARM = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")


def group(*joints, safe_state="hold", **keys):
    return {"joints": joints, "safe_state": safe_state, **keys}


def with_text(profile, text):
    return Profile.parse(profile.yaml_text + text, profile.urdf_text, "my.yaml")


def test_a_profile_without_groups_has_those_that_its_keys_imply(go2, so101):
    assert go2.groups == (JointGroup("legs", go2.joints, "pd", "torque", "damp"),)
    assert so101.groups == (
        JointGroup("arm", ARM, "servo", "position", "hold"),
        JointGroup("gripper", ("gripper",), "servo", "position", "grip"),
    )
    assert (go2.has_imu, go2.has_servos, go2.safe_state, go2.grips.any()) == (1, 0, "damp", 0)
    assert (so101.has_imu, so101.has_servos, so101.safe_state) == (False, True, "hold")


def test_named_groups_take_joints_by_name_or_pattern(go2, so101):
    groups = "{front: {joints: ['F*'], safe_state: damp}, rear: {joints: ['*'], safe_state: damp}}"
    front, rear = with_text(go2, f"groups: {groups}").groups
    assert (front.joints, rear.joints) == (go2.joints[:6], go2.joints[6:])
    for gripper in (True, False):
        arm = regrouped(so101, WITH_JAW, gripper=gripper)
        assert (arm.grips.tolist(), arm.hand.gripper) == ([False] * 5 + [True], 5)


def test_a_task_that_needs_a_gripper_refuses_an_arm_without_one(so101):
    with pytest.raises(Refusal, match="one joint that grips, not 0"):
        _ = regrouped(so101, ALL_HOLD).hand.gripper


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"arm": group(*ARM)}, "groups: no value for gripper"),
        ({"arm": group("*", "griper")}, "'griper' matches no joint. Did you mean 'gripper'"),
        ({"a": group("*"), "b": group("*")}, r"'\*' is in a and b"),
        ({"a": group("*"), "b": group(*ARM, "gripper")}, "groups.a: other groups take all"),
        ({"arm": group("*", safe_state="coast")}, "'damp', 'brake', 'hold' or 'grip'"),
        ({"arm": {"joints": ["*"]}}, "'groups.arm.safe_state' is missing"),
        ({"arm": group("*", safe_state="damp")}, "joints that damp keep no hand"),
        ({"arm": group("*", safe_state="grip")}, "a gripper needs an arm"),
        ({"arm": group("*", limiter="torque")}, "need the limiter 'position', not 'torque'"),
        ({"arm": group("*", actuator="pd")}, "makes every joint a servo"),
        (ALL_HOLD | {"jaw": group("wrist_roll", safe_state="grip")}, "link 'moving_jaw"),
        ({}, "position servos need safe_state.mode"),
    ],
)
def test_groups_that_safety_cannot_serve_are_refused(so101, groups, message):
    with pytest.raises(Refusal, match=message):
        regrouped(so101, groups)


def test_the_joint_that_carries_the_hand_cannot_be_called_a_gripper(so101):
    with pytest.raises(Refusal, match="'wrist_roll' carries the arm's link"):
        regrouped(so101, ALL_HOLD | {"jaw": group("wrist_roll", "gripper", safe_state="grip")})


def test_groups_must_agree_with_the_other_keys(go2, so101):
    with pytest.raises(Refusal, match="whose group does not grip"):
        regrouped(so101, ALL_HOLD, gripper=True)
    holding = "groups: {legs: {joints: ['*'], safe_state: hold}}"
    with pytest.raises(Refusal, match=r"it is to hold, but safe_state\.mode is damp"):
        with_text(go2, holding)
    with pytest.raises(Refusal, match="only on 'base: fixed'"):
        Profile.parse(go2.yaml_text.replace("mode: damp, ", "") + holding, go2.urdf_text, "my")


@pytest.mark.parametrize(
    ("hand", "message"), [(False, "cannot damp some joints while"), (True, "keep no hand in")]
)
def test_an_arm_of_plain_motors_cannot_damp_in_part_or_with_a_hand(so101, hand, message):
    text = so101.yaml_text.replace("  servo: {kp: 17.8, kd: 0.1}\n", "")
    text = text.replace("standing: {", "standing: {kp: 17.8, kd: 0.1, ")
    text = text.replace("limits:\n", "limits:\n  kp: 20\n  kd: 1\n  brake_kp: 20\n  brake_kd: 1\n")
    plain = Profile.parse(text.replace("mode: hold", "mode: hold, kd: 1"), so101.urdf_text, "my")
    assert (plain.has_servos, plain.limiter) == (False, "position")
    with pytest.raises(Refusal, match=message):
        regrouped(plain, ALL_HOLD | {"jaw": group("gripper", safe_state="damp")}, hand=hand)


def test_a_pass_stands_for_the_same_groups_and_no_others(go2, so101, walker):
    require_pass(walker, go2)
    prints = [fingerprint(regrouped(so101, groups)) for groups in (ALL_HOLD, ALL_HOLD, WITH_JAW)]
    assert prints[0] == prints[1] != prints[2]


def test_no_joint_that_carries_another_may_grip_and_be_let_go(so101):
    handless = re.sub(r"\nhand:.*?\n(?=\S)", "\n", so101.yaml_text, flags=re.DOTALL)
    arm = "{joints: [shoulder_pan], safe_state: hold}"
    groups = f"\ngroups: {{arm: {arm}, jaws: {{joints: ['*'], safe_state: grip}}}}\n"
    for text in (
        handless + groups,
        so101.yaml_text.replace("gripper: gripper", "gripper: elbow_flex"),
    ):
        with pytest.raises(Refusal, match="so it is no gripper"):
            Profile.parse(text, so101.urdf_text, "edited")
    rigid = handless + "\ngroups: {arm: {joints: ['*'], safe_state: hold}}\n"
    with pytest.raises(Refusal, match="calibration would be misread"):
        require_servos(Profile.parse(rigid, so101.urdf_text, "edited"))
