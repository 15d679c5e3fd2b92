from pathlib import Path

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.sim.parameters import DRAWN
from sim2real.tasks.velocity.recipe import VelocityRecipe

FORMATS = Path(__file__).parents[2] / "formats"


def test_the_shipped_task_covers_every_field_range():
    task = VelocityRecipe.load("go2_walk")
    field = task.profile.keys.field
    for name in DRAWN:
        if getattr(field, name) is not None:
            wanted, trained = np.array(getattr(field, name)), np.array(getattr(task.ranges, name))
            assert (trained[..., 0] <= wanted[..., 0]).all(), name
            assert (trained[..., 1] >= wanted[..., 1]).all(), name
    assert task.ranges.push >= field.push
    assert task.ranges.noise == field.noise


def test_ranges_hold_the_nominal_robot_and_widen_without_going_negative(make_task):
    ranges = make_task(randomization={"widen": 0.1}).ranges
    assert ranges.payload == pytest.approx((0, 4.4))
    assert ranges.com_shift == pytest.approx((-0.048, 0.048))
    assert ranges.delay == pytest.approx((0, 0.03))
    assert ranges.dry_friction[2] == pytest.approx((0.1, 0.96))  # a calf: nominal 0.1, field to 0.9


def test_the_contract_takes_pose_goal_limit_and_clock_from_profile_and_gait(make_task):
    contract = make_task(gait={"frequency": 2.5}).contract
    assert contract.default_pose.tolist() == [0, 0.8, -1.5] * 4
    assert contract.goal.limit == (1.2, 0.6, 1.2)
    assert contract.observation[-1].model_extra == {"frequency": 2.5, "idle_below": 0.05}


def test_a_bare_weight_keeps_the_options_that_it_inherits(make_task):
    task = make_task(rewards={"track_velocity": 3, "tilt": 0})
    assert task.keys.rewards["track_velocity"].model_dump() == {"weight": 3, "width": 0.6}
    assert "tilt" not in task.rewards


def test_a_task_finds_its_robot_beside_itself(task_file, other_robot):
    task = VelocityRecipe.load(task_file(robot=other_robot.name))
    assert task.contract.robot == "other"
    assert task.contract.goal.limit == (0.8, 0.3, 1.0)
    assert task.ranges.payload == pytest.approx((0, 2.1))


def test_a_task_saved_on_windows_reads_the_same(task_file):
    path = task_file()
    before = VelocityRecipe.load(path).settings()
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert VelocityRecipe.load(path).settings() == before


def test_a_task_of_format_1_still_loads():
    task = VelocityRecipe.load(FORMATS / "task_v1.yaml")
    assert task.contract.kp.tolist() == [30, 30, 40] * 4
    assert list(task.rewards) == ["track_velocity", "tilt"]
    assert task.ranges.delay == (0, 0.04)


def test_a_stored_contact_time_beside_the_ranges_is_read_as_one_of_them(make_task):
    beside = {"contact_time": [0.005, 0.04]}
    assert make_task(randomization=beside).ranges.contact_time == (0.005, 0.04)
    both = beside | {"ranges": {"contact_time": [0.015, 0.03]}}
    assert make_task(randomization=both).ranges.contact_time == (0.015, 0.03)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"reward": {}}, "unknown key 'reward'. Did you mean 'rewards'"),
        ({"ppo": {"epoch": 2}}, "unknown key 'ppo.epoch'. Did you mean 'epochs'"),
        ({"format": 2, "terrain": 1}, "has format 2.*Upgrade"),
        ({"robot": "go3"}, "no robot named 'go3'"),
        ({"robot": None}, "'robot' has no value"),
        ({"extends": "go2_wlak"}, "Did you mean 'go2_walk'"),
        ({"extends": "small.yaml"}, "extends itself"),
        ({"rewards": {"tlit": -1}}, "reward 'tlit' is unknown. Did you mean 'tilt'"),
        ({"rewards": {"tilt": "much"}}, "rewards.tilt.weight: expected a finite number"),
        ({"rewards": {"track_mean": {"widht": 1}}}, "no key 'widht'. Did you mean 'width'"),
        ({"rewards": {"track_mean": {"width": 0}}}, "width: must be greater than 0"),
        ({"critic": ["base_speed"]}, "critic's term 'base_speed' is unknown"),
        ({"policy": {"observation": [{"term": "gole"}]}}, "'gole' is unknown"),
        ({"policy": {"observation": [{"term": "gait_clock", "frequency": 3}]}}, "'gait' section"),
        ({"policy": {"kp": 500}}, "policy.kp of 'FL_hip_joint' is 500.*from 0 to 100"),
        ({"policy": {"kp": [30, 30]}}, "2 values for 12 joints"),
        ({"policy": {"default_pose": 0}}, "default_pose of 'FL_calf_joint' is 0"),
        ({"policy": {"period": 0.004}}, "faster than the robot"),
        ({"randomization": {"ranges": {"delay": [4, 24]}}}, "If it is in ms, write 0.004"),
        ({"randomization": {"ranges": {"payload": [4, 0]}}}, "low ≤ high"),
        ({"randomization": {"torque_cap": {"range": [12, 24]}}}, "share of the limit"),
        ({"network": {"actor": [33]}}, "multiple of 2"),
        ({"ppo": {"batches": 100}}, "at most 64"),
        ({"ppo": {"robots": 60000, "horizon": 1000}}, "over 2 GB"),
        ({"teacher": {"share": 0.7, "polish": 0.3}}, "no time to teach"),
        ({"method": "student", "critic": []}, "A teacher sees"),
        ({"method": "sac", "sac": {"memory": 10**8}}, "Lower sac.memory"),
        ({"gait": {"tasks": ["trot", "trot"]}}, "listed twice"),
        ({"minutes": float("nan")}, "finite number"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(make_task, sections, message):
    with pytest.raises(Refusal, match=message):
        make_task(**sections)


def test_a_task_with_penalties_alone_is_refused(make_task):
    positive = ("track_velocity", "track_yaw_rate", "track_mean", "foot_lift")
    with pytest.raises(Refusal, match="No reward has a positive weight"):
        make_task(rewards=dict.fromkeys(positive, 0))


def test_a_robot_without_four_feet_is_refused(other_robot):
    other_robot.write_text(other_robot.read_text().replace("  - RR_foot\n", ""))
    with pytest.raises(Refusal, match="one foot at each of four corners"):
        VelocityRecipe.load("go2_walk", other_robot)
