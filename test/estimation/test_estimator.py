"""The estimator on motions worked out by hand, in which no engine or policy takes part."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.estimation.estimator import Estimator
from sim2real.robot.profile import Profile
from sim2real.robot.state import Imu, Reading

PERIOD = 0.005
G = np.array([0, 0, 9.81])
LEVEL = Rotation.identity()


def varied(profile, old, new):
    assert old in profile.yaml_text
    return Profile.parse(profile.yaml_text.replace(old, new), profile.urdf_text, "varied")


def standing(profile, attitude=LEVEL, load=40.0):
    """A Go2 at rest, with the IMU along the base's axes."""
    imu = Imu(attitude.as_quat(), np.zeros(3), attitude.inv().apply(G))
    return Reading(0, profile.keys.poses.stand, np.zeros(12), imu, None, np.full(4, load))


def with_imu(reading, **values):
    return replace(reading, imu=replace(reading.imu, **values))


class Player:
    def __init__(self, profile):
        self.estimator, self.stamp = Estimator(profile), 0

    def play(self, reading, seconds=PERIOD):
        """`reading` may be a function of the time since this call. Returns the last estimate."""
        for step in range(1, round(seconds / PERIOD) + 1):
            self.stamp += 5_000_000
            now = reading(step * PERIOD) if callable(reading) else reading
            estimate = self.estimator.update(replace(now, stamp=self.stamp))
        return estimate


def attitude_error(estimate, truth):
    return (Rotation.from_quat(estimate.orientation) * truth.inv()).magnitude()


def swinging(profile, speeds):
    """Thighs that turn at these rates with the feet right below the hips, as on a treadmill."""
    pose, velocities = np.tile([0, 0.75, -1.5], 4), np.zeros(12)
    velocities[1::3] = speeds
    return replace(standing(profile), joint_positions=pose, joint_velocities=velocities)


STRIDE = 2 * 0.213 * np.cos(0.75) + 0.022  # m from the thigh's axis to the ground


def test_a_round_foot_adds_its_radius_to_the_leg(go2):
    estimate = Player(go2).play(swinging(go2, 2.0), 1)
    assert estimate.linear_velocity == pytest.approx([2 * STRIDE, 0, 0], abs=1e-3)
    assert estimate.position == pytest.approx([2 * STRIDE, 0, 0], abs=0.02)


def test_velocity_is_in_the_base_frame_and_position_in_the_world(go2):
    north = Rotation.from_euler("z", 90, degrees=True).as_quat()
    estimate = Player(go2).play(with_imu(swinging(go2, 1.0), orientation=north), 1)
    assert estimate.linear_velocity == pytest.approx([STRIDE, 0, 0], abs=1e-3)
    assert estimate.position == pytest.approx([0, STRIDE, 0], abs=0.01)


def test_one_slipping_foot_is_ignored(go2):
    player = Player(go2)
    player.play(swinging(go2, 0.0), 0.5)
    estimate = player.play(swinging(go2, [2.0, 0, 0, 0]), 0.5)
    assert np.abs(estimate.linear_velocity).max() < 0.005  # the feet's mean is 0.17


def test_a_short_skid_of_all_feet_is_ignored(go2):
    player = Player(go2)
    player.play(swinging(go2, 0.0), 1)
    assert abs(player.play(swinging(go2, 3.0), 0.15).linear_velocity[0]) < 0.02


def test_the_feet_win_in_the_end_after_a_false_jolt(go2):
    player, still = Player(go2), standing(go2)
    player.play(still, 1)
    jolted = player.play(with_imu(still, linear_acceleration=np.array([300, 0, 9.81])))
    assert jolted.linear_velocity[0] > 1
    assert np.abs(player.play(still, 0.6).linear_velocity).max() < 0.03


def test_both_biases_are_learnt(go2):
    biased = with_imu(
        standing(go2),
        angular_velocity=np.array([0.02, -0.03, 0.01]),
        linear_acceleration=G + np.array([0.3, -0.2, 0.25]),
    )
    estimate = Player(go2).play(biased, 2)
    assert np.abs(estimate.angular_velocity).max() < 0.002
    assert np.abs(estimate.linear_velocity).max() < 0.002


@pytest.mark.parametrize("rpy", [(0.3, -0.4, 0), (np.pi, 0, 0), (0, 0, 0)])
def test_tilt_comes_from_gravity_when_the_imu_fuses_none(go2, rpy):
    truth = Rotation.from_euler("xyz", rpy)
    reading = with_imu(standing(go2, truth, load=0.0), orientation=None)
    up = Rotation.from_quat(Player(go2).play(reading, 0.2).orientation).inv().apply([0, 0, 1])
    assert up == pytest.approx(truth.inv().apply([0, 0, 1]), abs=1e-3)


def test_standing_still_stops_the_heading_from_drifting(go2):
    reading = with_imu(standing(go2), orientation=None, angular_velocity=np.array([0, 0, 0.03]))
    estimate = Player(go2).play(reading, 3)
    assert attitude_error(estimate, LEVEL) < 0.01  # 0.09 with the bias left in


def test_a_steady_turn_is_no_bias(go2):
    turning = np.array([0, 0, 0.5])
    reading = with_imu(standing(go2, load=0.0), orientation=None, angular_velocity=turning)
    estimate = Player(go2).play(reading, 2)
    assert attitude_error(estimate, Rotation.from_rotvec(2 * turning)) < 0.01


def test_an_imu_mounted_askew_and_far_out_gives_the_base_s_motion(go2):
    rpy, lever, rate = [3.0, 0.2, 1.5], np.array([0.3, 0.1, 0.05]), np.array([0, 0, 1.0])
    profile = varied(go2, "rpy: [0, 0, 0]", f"rpy: {rpy}")
    profile = varied(profile, "[-0.02557, 0, 0.04232]", str(lever.tolist()))
    mount, pose = Rotation.from_euler("xyz", rpy), go2.keys.poses.stand
    # The base turns on the spot. Joint speeds keep each foot's lowest point at rest.
    feet, speeds = go2.legs.motion(pose), []
    for position, linear, angular in zip(feet.positions, feet.linear, feet.angular, strict=True):
        sole = linear + np.cross(angular.T, [0, 0, -0.022]).T
        speeds.extend(np.linalg.solve(sole, -np.cross(rate, position)))
    force = G + np.cross(rate, np.cross(rate, lever))

    def reading(time):
        orientation = (Rotation.from_rotvec(rate * time) * mount).as_quat()
        imu = Imu(orientation, mount.inv().apply(rate), mount.inv().apply(force))
        return replace(standing(go2), joint_velocities=np.array(speeds), imu=imu)

    estimate = Player(profile).play(reading, 1.5)
    assert attitude_error(estimate, Rotation.from_rotvec(1.5 * rate)) < 1e-3
    assert estimate.angular_velocity == pytest.approx(rate, abs=1e-3)
    assert np.abs(estimate.linear_velocity).max() < 0.003  # the IMU itself moves at 0.32
    assert np.abs(estimate.position).max() < 0.01


def test_a_robot_with_unloaded_feet_stays_put_despite_a_bias(go2):
    lying = with_imu(standing(go2, load=0.0), linear_acceleration=G + 0.3)
    estimate = Player(go2).play(lying, 3)
    assert not estimate.contacts.any()
    assert np.abs(estimate.linear_velocity).max() < 0.01
    assert np.abs(estimate.position).max() < 0.02


def test_a_jump_follows_the_accelerometer(go2):
    player = Player(go2)
    player.play(standing(go2), 1)
    falling = with_imu(standing(go2, load=0.0), linear_acceleration=np.array([0, 0, 1e-3]))
    estimate = player.play(falling, 0.3)
    assert estimate.linear_velocity[2] == pytest.approx(-9.81 * 0.3, abs=0.01)


def test_an_imu_without_an_accelerometer_is_not_in_free_fall(go2):
    reading = with_imu(swinging(go2, 1.0), linear_acceleration=np.zeros(3))
    assert Player(go2).play(reading, 0.3).linear_velocity == pytest.approx([STRIDE, 0, 0], abs=0.01)


def test_a_dropout_is_bridged_then_admitted_then_forgotten(go2):
    player, walking = Player(go2), swinging(go2, 1.0)
    assert player.play(replace(walking, imu=None)) is None
    before = player.play(walking, 1)
    during = player.play(replace(walking, imu=None), 0.08)
    assert during.linear_velocity == pytest.approx(before.linear_velocity, abs=0.01)
    assert (np.diag(during.twist_covariance) > np.diag(before.twist_covariance)).all()
    assert player.play(replace(walking, imu=None), 0.04) is None
    after = player.play(walking)
    assert after.position == pytest.approx(during.position, abs=0.02)
    assert after.pose_covariance[0, 0] > 0.04**2  # it walked 0.013 m unseen


@pytest.mark.parametrize("seconds", [-1e6, -0.005, 0.0, 3.0, 1e9])
def test_a_jump_of_the_stamps_does_not_move_the_robot(go2, seconds):
    player = Player(go2)
    before = player.play(swinging(go2, 1.0), 0.3)
    player.stamp += int(seconds * 1e9)
    after = player.play(swinging(go2, 1.0))
    assert after.position == pytest.approx(before.position, abs=0.01)
    assert after.linear_velocity == pytest.approx(before.linear_velocity, abs=0.01)


def test_a_glitch_of_orientation_is_skipped_and_a_reset_keeps_the_heading(go2):
    player, still = Player(go2), standing(go2)
    player.play(still, 0.3)
    reset = with_imu(still, orientation=Rotation.from_euler("xyz", [0.3, 0, 2]).as_quat())
    assert attitude_error(player.play(reset), LEVEL) < 1e-6
    assert attitude_error(player.play(reset, 0.05), Rotation.from_euler("x", 0.3)) < 0.01


def test_either_sign_of_a_quaternion_is_the_same_attitude(go2):
    truth = Rotation.from_euler("xyz", [0.1, 0.2, 3.1])
    still = standing(go2, truth)

    def flipping(time):
        return with_imu(still, orientation=truth.as_quat() * (-1) ** round(time / PERIOD))

    assert attitude_error(Player(go2).play(flipping, 0.2), truth) < 1e-6


def test_a_broken_encoder_costs_only_its_own_leg(go2):
    reading = swinging(go2, [np.nan, 1, 1, 1])
    estimate = Player(go2).play(reading, 0.5)
    assert estimate.contacts.tolist() == [False, True, True, True]
    assert estimate.linear_velocity[0] == pytest.approx(STRIDE, abs=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_no_input_makes_an_estimate_non_finite_or_spoils_the_next(go2, seed):
    random, player = np.random.default_rng(seed), Player(go2)
    nasty = [np.nan, np.inf, -np.inf, 1e300, -1e30, 0.0, 90.0, -400.0, 5.0]

    def spoil(values):
        hit = random.random(len(values)) < random.choice([0, 0, 0.2, 1])
        return np.where(hit, random.choice(nasty, len(values)), values)

    def maybe(value):
        return value if random.random() < 0.8 else None

    still, answers = standing(go2), 0
    for _ in range(600):
        player.stamp += int(random.choice([0, -1e7, 9e7, 1e10], p=[0.94, 0.02, 0.02, 0.02]))
        imu = Imu(maybe(spoil(still.imu.orientation)), spoil(np.zeros(3)), spoil(G))
        joints = spoil(still.joint_positions), spoil(still.joint_velocities)
        loads = maybe(spoil(np.ones(12))), maybe(spoil(still.foot_forces))
        if estimate := player.play(Reading(0, *joints, maybe(imu), *loads)):
            answers += 1
            motion = estimate.position, estimate.linear_velocity, estimate.angular_velocity
            assert np.isfinite(motion).all()
            assert np.linalg.norm(estimate.orientation) == pytest.approx(1)
            for covariance in (estimate.pose_covariance, estimate.twist_covariance):
                assert np.linalg.eigvalsh(covariance).min() > 0
    assert answers > 400
    estimate = player.play(still, 3)
    assert np.abs(estimate.linear_velocity).max() < 0.05
    assert np.abs(estimate.angular_velocity).max() < 0.05
    assert np.abs(estimate.orientation[:2]).max() < 0.01


def test_an_estimate_is_not_changed_by_later_updates(go2):
    player = Player(go2)
    first = player.play(swinging(go2, 1.0), 0.1)
    kept = repr(first)
    player.play(swinging(go2, 2.0), 0.1)
    assert repr(first) == kept


def test_a_robot_with_two_feet_needs_only_its_profile(go2):
    biped = varied(go2, "[FL_foot, FR_foot, RL_foot, RR_foot]", "[RL_foot, RR_foot]")
    reading = replace(swinging(go2, [9, 9, 1, 1]), foot_forces=np.full(2, 75.0))
    estimate = Player(biped).play(reading, 0.5)
    assert estimate.contacts.tolist() == [True, True]
    assert estimate.linear_velocity[0] == pytest.approx(STRIDE, abs=1e-3)


def test_the_height_is_doubted_more_and_more_where_no_floor_holds_it(go2):
    def height_sigma(tilt_degrees):
        attitude = Rotation.from_euler("y", tilt_degrees, degrees=True)
        reading = replace(swinging(go2, 0.0), imu=standing(go2, attitude).imu)
        # Without an accelerometer, the robot never counts as still.
        reading = with_imu(reading, linear_acceleration=np.zeros(3))
        return Player(go2).play(reading, 3).pose_covariance[2, 2] ** 0.5

    assert height_sigma(0) < 0.02 < 0.04 < height_sigma(10)


def test_a_fixed_base_is_level_and_still_at_the_origin_with_no_imu(so101):
    estimate = Estimator(so101).update(Reading(7, np.ones(6), np.ones(6)))
    assert (estimate.stamp, estimate.orientation.tolist()) == (7, [0, 0, 0, 1])
    assert not np.any([estimate.position, estimate.linear_velocity, estimate.angular_velocity])
    assert estimate.contacts.size == 0


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("seconds", [0.03, 0.09, 0.2, 0.5])
def test_a_gap_in_the_states_is_crossed_at_the_last_velocity(go2, seconds, fused):
    player, walking = Player(go2), swinging(go2, 1.0)
    walking = walking if fused else with_imu(walking, orientation=None)
    before = player.play(walking, 1)
    player.stamp += round(seconds * 1e9)
    # The first sample after it catches a foot's impact, which is no measure of the whole gap.
    after = player.play(with_imu(walking, linear_acceleration=np.array([6, 0, 9.0])))
    assert after.position - before.position == pytest.approx([STRIDE * seconds, 0, 0], abs=0.005)
    assert after.linear_velocity == pytest.approx([STRIDE, 0, 0], abs=0.03)
    assert attitude_error(after, LEVEL) < 0.01
    assert after.pose_covariance[0, 0] > before.pose_covariance[0, 0]


def test_a_robot_that_stopped_and_leant_in_a_gap_is_seen_so_at_once(go2):
    player, leaning = Player(go2), Rotation.from_euler("xyz", [0.25, 0, 0.4])
    player.play(swinging(go2, 1.0), 1)
    player.stamp += 500_000_000
    assert attitude_error(player.play(standing(go2, leaning)), leaning) < 0.001
    assert np.abs(player.play(standing(go2, leaning), 0.02).linear_velocity).max() < 0.05


def test_the_first_state_after_a_gap_needs_no_imu_sample(go2):
    player, walking = Player(go2), swinging(go2, 1.0)
    player.play(walking, 1)
    player.stamp += 500_000_000
    assert player.play(replace(walking, imu=None)).linear_velocity[0] == pytest.approx(STRIDE, 0.05)
