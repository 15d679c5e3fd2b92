import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile


def changed(so101, old, new):
    assert old in so101.yaml_text
    return Profile.parse(so101.yaml_text.replace(old, new, 1), so101.urdf_text, "my.yaml")


def test_the_hand_at_zero_is_where_the_urdfs_offsets_add_up_to(so101):
    reach = 0.0388 + 0.0304 + 0.028 + 0.1349 + 0.0611 + 0.0981
    height = 0.0624 + 0.0542 + 0.1126 + 0.0052 + (0.014 - 0.0079)
    pose = so101.hand.pose(np.zeros(6))
    assert pose[:3, 3] == approx([reach, 0, height], abs=1e-3)
    assert pose[:3, 2] == approx([1, 0, 0], abs=1e-4)
    assert so101.joints[so101.hand.gripper] == "gripper"


def test_the_jacobian_is_the_slope_of_the_position_for_any_batch(so101):
    hand, poses = so101.hand, np.random.default_rng(0).uniform(-1.5, 1.5, (4, 5, 6))
    nudged = hand.position(poses[..., None, :] + 1e-7 * np.eye(6))
    slopes = (nudged - hand.position(poses)[..., None, :]).swapaxes(-1, -2) / 1e-7
    assert hand.jacobian(poses) == approx(slopes, abs=1e-6)
    assert hand.jacobian(poses[1, 2]) == approx(slopes[1, 2], abs=1e-6)


def test_an_arm_has_its_profiles_ratings_shapes_and_gains(so101, go2):
    assert (so101.fixed_base, so101.feet, go2.fixed_base, go2.hand) == (True, (), False, None)
    assert (so101.motors.torque == 2.94).all() and (so101.motors.speed == 4.7).all()
    assert (so101.keys.standing.kp == 17.8).all() and (so101.keys.limits.kp == 17.8).all()
    ball = changed(so101, "{box: [0.087, 0.1, 0.068],", "{sphere: 0.03,")
    (shape,) = ball.description.shapes("base_link")
    assert (shape.kind, shape.size, shape.pose[2, 3]) == ("sphere", (0.03,), 0.034)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("link: gripper_frame_link", "link: gripper_frame", "Did you mean 'gripper_frame_link'"),
        ("link: gripper_frame_link", "link: base_link", "is fixed to the base"),
        ("gripper: gripper", "gripper: jaw", "there is no joint 'jaw'"),
        ("  wrist_link:", "  wrist:", "no link 'wrist'"),
        ("{box: [0.087,", "{sphere: 1, box: [0.087,", "exactly one of box"),
        ("[0.08, 0.42]", "[0.2, 0.42]", "poses.stand puts the hand at"),
        ("table: 0\n", "table: 0.05\n", "poses.rest puts the hand at"),
        ("{mode: hold}", "{mode: damp}", "cannot damp"),
        ("kp: 17.8, kd: 0.1", "kp: 17.8", "'actuators.servo.kd' is missing"),
        ("kp: 17.8,", "kp: -1,", "actuators.servo.kp: must be greater than 0"),
        ("base: fixed", "base: fixed\nfeet: {links: [wrist_link], radius: 0}", "has no feet"),
        ("base: fixed", "base: bolted", "'floating' or 'fixed'"),
    ],
)
def test_a_mistake_in_an_arms_profile_is_named(so101, old, new, message):
    with pytest.raises(Refusal, match=message):
        changed(so101, old, new)


def test_a_description_is_found_in_a_sourced_workspace_or_refused(so101, tmp_path, monkeypatch):
    path = tmp_path / "mine.yaml"
    path.write_text(so101.yaml_text.replace(so101.keys.urdf, "package://my_arm/a.urdf"), "utf-8")
    with pytest.raises(Refusal, match="needs the package 'my_arm'"):
        Profile.load(path)
    (tmp_path / "share" / "my_arm").mkdir(parents=True)
    (tmp_path / "share" / "my_arm" / "a.urdf").write_text(so101.urdf_text, "utf-8")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert Profile.load(path).urdf_text == so101.urdf_text
