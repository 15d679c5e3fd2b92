import numpy as np
import pytest

from sim2real.sim.twin import Twin
from sim2real.tasks.velocity.finetuning.twin_recipe import TwinRecipe


def test_an_imported_policy_keeps_its_joint_order_gains_and_limits(go2, make_imported):
    policy = make_imported(torque_limit=2, goal={"limit": [0.5, 0.2, 0.5]})
    task = TwinRecipe(policy, Twin.of(go2, {"delay": 0, "encoder_offset": 0}))
    environment = task.environment(np.random.default_rng(0))
    assert task.contract.kp.tolist() == list(range(41, 29, -1))
    assert environment.command.goals.limit.tolist() == [0.5, 0.2, 0.5]

    offsets = environment.sensed.joint_positions - go2.keys.poses.stand
    assert environment.actor_input[:, :12] == pytest.approx(offsets[:, ::-1], abs=1e-6)
    action = np.zeros((len(offsets), 12))
    action[:, 0] = 4  # the last calf
    targets = environment.observer.targets(action)
    assert targets[0] - go2.keys.poses.stand == pytest.approx([0] * 11 + [1])
    environment.physics.step(targets)
    assert 1.5**2 < environment.physics.squared_torque.max() < 2.3**2


def test_only_a_parent_that_learned_a_clocked_gait_is_held_to_one(go2, walker, make_imported):
    twin = Twin.of(go2, {})
    assert "foot_lift" in TwinRecipe(walker, twin).rewards
    names = TwinRecipe(make_imported(), twin).rewards
    assert "foot_lift" not in names
    assert "foot_drag" in names


def test_robots_are_drawn_around_the_twin_and_may_be_lopsided(go2, walker):
    twin = Twin.of(go2, {"payload": 9, "strength": {"FL_*": 0.4}}, {"payload": [8, 10]})
    task = TwinRecipe(walker, twin)
    assert task.ranges.payload == pytest.approx((7.5, 10.5))
    assert task.ranges.strength[:3].tolist() == [[0.4, 0.4]] * 3
    assert not task.keys.network.mirror
    assert not task.keys.gait.primer
