import numpy as np
import pytest

from sim2real import Policy
from sim2real.envs.curriculum import Staircase
from sim2real.learn.checkpoint import Budget
from sim2real.learn.run import train
from sim2real.tasks.velocity.recipe import VelocityRecipe

ROBOTS = np.arange(64)
AUTOMATIC = {"widen": 0, "near_nominal": 0, "automatic": {"reach": 2}}


def test_each_automatic_bound_settles_where_the_policy_stops_coping(make_task):
    random = np.random.default_rng(0)
    randomizer = make_task(randomization=AUTOMATIC).environment(random, 64).randomizer
    assert randomizer.reached(1)["payload"] == pytest.approx([0, 0.3 * 4])
    for _ in range(150):
        drawn = randomizer.draw(ROBOTS, 1, random)
        randomizer.staircase.judge(ROBOTS, (drawn.payload < 5) & (drawn.ground_friction > 0.5), 0.7)
    reached = randomizer.reached(1)
    assert reached["payload"][1] == pytest.approx(4.8, abs=0.7)
    assert reached["ground_friction"][0] == pytest.approx(0.53, abs=0.07)
    assert reached["ground_friction"][1] == pytest.approx(1.4, abs=0.08)  # twice 0.2 above 1
    assert reached["delay"][1] == pytest.approx(0.06, abs=0.012)


def test_the_ranges_reached_go_into_the_contract_and_survive_a_resume(make_task, tmp_path):
    task = make_task(
        randomization={**AUTOMATIC, "automatic": {"share": 1, "rate": 1}},
        episode={"seconds": 0.2},
        curriculum={"coping": 0},
        goals={"standing": 1},
    )
    train(task, tmp_path / "run", budget=Budget(steps=640))
    made = Policy.load(tmp_path / "run" / "policy.onnx").contract.provenance
    assert max(s for n, s in made["curriculum"].items() if n.startswith("ranges/")) > 0.45
    high = 1.5 * 4 * made["curriculum"]["ranges/payload_high"]
    assert made["ranges"]["payload"] == pytest.approx([0, high], abs=0.01)
    train(task, tmp_path / "run", resume=True)
    assert (
        Policy.load(tmp_path / "run" / "policy.onnx").contract.provenance["ranges"]
        == made["ranges"]
    )


def test_terrain_and_goals_follow_success_kind_by_kind(make_task):
    task = make_task(
        terrain={"steps": 0.1, "slope": 20}, curriculum={"goals": 0.4}, ppo={"robots": 64}
    )
    environment = task.environment(np.random.default_rng(0))
    curriculum, ground = environment.curriculum, environment.physics.ground
    assert curriculum.shares()["goals/limit"] == 0.4
    for _ in range(60):
        environment.command.terrain.lay(ground, ROBOTS)
        curriculum.judge(ROBOTS, ~((ground.kind == 3) & (ground.size > 0.06))[:, 0])
    shares = curriculum.shares()
    assert shares["terrain/slope"] == 1 and shares["goals/limit"] == 1
    assert shares["terrain/steps"] == pytest.approx(0.55, abs=0.2)


def test_some_episodes_lie_near_the_nominal_robot_in_every_quantity(make_task):
    def near(share):
        random = np.random.default_rng(0)
        environment = make_task(randomization={"near_nominal": share}).environment(random, 400)
        drawn = environment.randomizer.draw(np.arange(400), 1, random)
        return np.mean((drawn.dry_friction.max(axis=1) < 0.3) & (drawn.payload < 1))

    assert near(0) == 0
    assert near(0.5) == pytest.approx(
        0.25, abs=0.07
    )  # The square of a draw is below ¼ half the time.


def test_a_twin_takes_the_place_of_the_field(task_file, tmp_path):
    (twin := tmp_path / "twin.yaml").write_text(
        "parameters: {payload: 8}\nranges: {payload: [7, 9]}"
    )
    task = VelocityRecipe.load(task_file(randomization={"widen": 0}, ppo={"robots": 64}), twin=twin)
    payloads = task.environment(np.random.default_rng(0)).physics.parameters.payload
    assert 7 <= payloads.min() < 7.3 and 8.7 < payloads.max() <= 9
    assert task.arguments[-2:] == ("--twin", "twin.yaml")


def test_a_share_settles_however_many_robots_try_it_at_once():
    """An episode is judged at the share that it began with, and succeeds less often at a higher."""
    random, robots = np.random.default_rng(0), 4000
    staircase, shares = Staircase(["steps"], 0.1, 0.02, robots), []
    staircase.testing[:], began = 0, np.full(robots, 0.1)
    for ended in [*np.split(np.arange(robots), 20)] * 20:
        staircase.judge(ended, random.random(len(ended)) < 1.5 - 2 * began[ended], 0.5)
        began[ended] = staircase.shares[0]
        shares.append(staircase.shares[0])
    assert shares[-100:] == pytest.approx([0.5] * 100, abs=0.04)
