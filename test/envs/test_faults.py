import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.envs import faults
from sim2real.envs.bumpers import bumpers
from sim2real.errors import Refusal
from sim2real.learn.learner import Learner
from sim2real.sim import terrain

G, MANY = 9.81, 400


def start(task, robots=8, **options):
    return task.environment(np.random.default_rng(0), robots, staggered=False, **options)


def test_a_pull_accelerates_the_robot_by_its_force_over_its_mass(make_nominal_task, go2):
    env = start(make_nominal_task())
    physics, robots = env.physics, np.arange(8)
    physics.place(robots, np.tile(go2.keys.poses.stand, (8, 1)), None, np.tile([0, 0, 5.0], (8, 1)))
    faults.pull(env, robots, share=1, force=0.3)
    force = physics.wrench[:, :3].copy()
    assert (np.hypot(*force.T[:2]) <= 0.3 * go2.description.mass * G).all()
    centres = physics.batch.bind("subtree_com")
    physics.batch.forward()
    before = centres[:, 1].copy()
    for _ in range(15):
        physics.step(np.tile(go2.keys.poses.stand, (8, 1)))
    expected = (force / go2.description.mass - (0, 0, G)) * 0.3**2 / 2
    assert centres[:, 1] - before == pytest.approx(expected, rel=0.03, abs=0.002)
    physics.place(robots[:4], np.tile(go2.keys.poses.stand, (4, 1)))
    assert physics.wrench.any(axis=1).tolist() == [False] * 4 + [True] * 4


@pytest.mark.parametrize("severity", [0.5, 1])
def test_kicks_meet_their_share_and_reach_their_speed(make_nominal_task, go2, severity):
    env = start(make_nominal_task(), MANY, severity=severity)
    faults.kick(env, np.arange(MANY), share=0.25, speed=1)
    speeds = np.linalg.norm(env.physics.truth().linear_velocity, axis=1)
    assert np.mean(speeds > 0) == pytest.approx(0.25, abs=0.06)
    assert speeds.max() == pytest.approx(severity * 1.8, rel=0.04)


def test_robots_at_a_zero_goal_can_be_kicked_more_often(make_nominal_task):
    env = start(make_nominal_task(), MANY)
    env.command.goal[:] = 0
    env.command.goal[::2, 2] = 0.5
    faults.kick(env, np.arange(MANY), share=0.1, standing=1)
    kicked = env.physics.truth().linear_velocity.any(axis=1)
    assert kicked[1::2].all() and kicked[::2].mean() == pytest.approx(0.1, abs=0.06)


def test_while_commands_are_lost_the_motors_keep_the_last_one(make_nominal_task, go2):
    env = start(make_nominal_task(), 3)
    physics, pose = env.physics, np.tile(go2.keys.poses.stand, (3, 1))
    physics.unheard[0], moved = 3, []
    for _ in range(4):
        physics.step(pose + np.array([[0.2], [0.2], [0.0]]))
        joints = physics.truth().joint_positions
        moved.append((np.abs(joints[:2] - joints[2]).max(axis=1) > 1e-9).tolist())
    assert moved == [[False, True]] * 3 + [[True, True]]


def test_a_tilted_imu_misreads_the_attitude_and_turns_the_gyro(make_nominal_task):
    env = start(make_nominal_task(events={"tilt_imu": {"share": 1, "angle": 0.1}}))
    env.step(np.random.default_rng(1).normal(0, 1, (8, 12)))
    mounting = Rotation.from_rotvec(np.array(env.imu_tilt))
    assert 0.05 < mounting.magnitude().max() <= 0.1
    expected = Rotation.from_quat(env.truth.orientation) * mounting
    assert (Rotation.from_quat(env.sensed.orientation) * expected.inv()).magnitude().max() < 1e-3
    turned = mounting.inv().apply(env.truth.angular_velocity)
    assert env.sensed.angular_velocity == pytest.approx(turned, abs=1e-3)


def test_faults_come_in_between_the_steps_that_the_curriculum_names(make_task):
    task = make_task(curriculum={"faults": [1000, 3000]})
    found = [Learner(task, 0, steps).environment.severity for steps in (0, 1000, 1500, 9000)]
    assert found == [0, 0, 0.25, 1]


def test_rare_robots_lie_beyond_the_ranges_by_no_more_than_their_reach(make_nominal_task):
    ranges = {"payload": [0, 2], "strength": [0.8, 1], "delay": [0, 0.02]}
    rare = {"share": 0.2, "reach": {"payload": 3, "strength": 20, "delay": 2}}
    keys = {"field": False, "widen": 0, "near_nominal": 0, "ranges": ranges, "rare": rare}
    env = start(make_nominal_task(randomization=keys), MANY)
    own = env.physics.parameters
    assert np.mean(own.payload > 2) == pytest.approx(0.2, abs=0.05)
    assert 5.5 < own.payload.max() <= 6 and own.delay.max() <= 0.04
    assert set((own.strength < 0.8).sum(axis=1)) == {0, 1, 3, 12}
    assert own.strength.min() == pytest.approx(0.2)  # never none, or negative
    # Every delayed target still arrives.
    assert env.physics._in_force.sum(axis=2) == pytest.approx(1)
    with pytest.raises(Refusal, match=r"no quantity 'paylod'. Did you mean 'payload'"):
        make_nominal_task(randomization={"rare": {"reach": {"paylod": 2}}})


def test_the_go2s_bumpers_are_at_its_knees_shins_chin_and_tail(go2):
    found = [(one.body, *one.centre.round(3)) for one in bumpers(go2)]
    assert found[:2] == [("FL_calf", 0, 0, 0), ("FL_calf", 0, 0, pytest.approx(-0.1065, abs=1e-3))]
    # The chin is a ball of 45 mm at (0.29, 0, −0.05), and the trunk a box of 376 by 114 mm.
    ends = [
        one.centre + one.radius * np.array([x, 0, -1])
        for one, x in zip(bumpers(go2)[8:], (1, -1), strict=True)
    ]
    assert np.array(ends) == pytest.approx(np.array([[0.335, 0, -0.095], [-0.188, 0, -0.057]]))


@pytest.mark.parametrize("whole_body", [True, False])
def test_a_limp_robot_comes_to_lie_on_the_stairs_only_if_its_body_collides(
    make_nominal_task, go2, whole_body
):
    env = start(make_nominal_task(terrain={"steps": 0.1}, physics={"whole_body": whole_body}), 2)
    physics, pose = env.physics, np.tile(go2.keys.poses.stand, (2, 1))
    physics.ground.kind[:], physics.ground.size[:] = terrain.KINDS.index("steps"), 0.1
    physics.place(np.arange(2), pose, None, np.tile([2.25, 0], (2, 1)))  # on the landing, at 0.5 m
    physics.power[:] = 0
    for _ in range(60):
        physics.step(pose)
    weight = physics.contact_forces(["*"])[0, :, 2].sum()
    assert weight == pytest.approx(go2.description.mass * G, rel=0.05)
    on_feet = physics.contact_forces(["*_foot"])[0, :, 2].sum()
    assert (on_feet < 0.8 * weight) == whole_body
    assert physics.truth().position[0, 2] > 0.55 or not whole_body
