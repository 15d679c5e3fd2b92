"""Terms in a running environment: what they can see, and how a task file lists them."""

import numpy as np
import pytest

from sim2real import Refusal
from sim2real.envs.catalogue import Catalogue
from sim2real.learn.learner import Learner
from sim2real.learn.recipe import Recipe
from sim2real.tasks.velocity.recipe import VelocityRecipe

STILL = np.zeros((8, 12), np.float32)
FOLDED = np.tile(np.float32([0, 2, -4]), (8, 4))


@pytest.fixture
def own(monkeypatch):
    """Terms that no other test meets."""
    monkeypatch.setattr(VelocityRecipe, "terms", catalogue := Catalogue(VelocityRecipe.terms))
    return catalogue


def start(recipe, **options):
    return recipe.environment(np.random.default_rng(0), staggered=False, **options)


def test_the_feet_of_a_standing_robot_carry_its_weight(make_nominal_task):
    pressing = {"weight": -1, "links": ["*_foot"], "above": 10}
    recipe = make_nominal_task(policy={"kp": 60, "kd": 2}, rewards={"contact_forces": pressing})
    env = start(recipe)
    step = [env.step(STILL) for _ in range(75)][-1]
    forces, weight = env.physics.contact_forces(["*_foot"]), 9.81 * recipe.profile.description.mass
    assert forces.shape == (8, 4, 3)
    assert forces.sum(axis=1)[0] == pytest.approx([0, 0, weight], abs=0.01 * weight)
    assert env.physics.contact_forces(["RL_foot", "FL_foot"])[0] == pytest.approx(forces[0, ::2])
    assert step.terms[-1] == pytest.approx(40 - np.linalg.norm(forces[0], axis=1).sum())


def test_a_body_that_lies_down_is_seen_to_touch_and_can_end_its_episode(make_nominal_task):
    touch = {"links": ["base", "*_thigh", "*_calf"]}
    moves = [STILL] * 10 + [np.tile(np.float32([0, 6, -4]), (8, 4))] * 40  # onto its knees
    sections = {
        "physics": {"whole_body": True},
        "rewards": {"undesired_contacts": {"weight": -1, **touch}},
        "terminations": {"too_low": None, "bad_orientation": None},
    }
    env = start(make_nominal_task(**sections))
    steps = [env.step(action) for action in moves]
    assert steps[9].terms[-1] == 0 and steps[-1].terms[-1] <= -1
    assert not any(step.failed.any() for step in steps)
    sections["terminations"]["illegal_contact"] = touch
    env = start(make_nominal_task(**sections))
    failed = [env.step(action).failed.all() for action in moves]
    assert failed.index(True) == next(i for i, step in enumerate(steps) if step.terms[-1])


def test_the_table_carries_nothing_of_an_arm_that_stands(so101):
    env = start(Recipe.load("so101_reach"), robots=2)
    env.step(np.zeros((2, 6)))
    assert not env.physics.contact_forces(["gripper_link"]).any()


def test_a_link_that_does_not_collide_is_not_taken_to_touch_nothing(make_task):
    env = start(make_task(terminations={"illegal_contact": {"links": ["base"]}}))
    with pytest.raises(Refusal, match=r"matches 'base'.*physics.whole_body"):
        env.step(STILL)


def test_an_event_happens_at_each_start_or_at_its_intervals(own, make_nominal_task):
    seen = {"start": [], "gust": []}

    @own.event
    def at_start(env, robots):
        seen["start"].extend([env.steps] * (0 in robots))

    @own.event
    def gust(env, robots, note: str):
        seen[note].extend([env.steps] * (0 in robots))

    events = {"at_start": {}, "gust": {"every": 0.09, "note": "gust"}}
    short = {"episode": {"seconds": 0.49}, "terminations": {"time_out": {"every": 1}}}
    env = start(make_nominal_task(events=events, **short))
    timed_out = [env.step(STILL).timed_out[0] for _ in range(30)]
    assert seen["start"] == [0, 25] and timed_out.index(True) == 24
    assert seen["gust"][0] < 5 and np.diff(seen["gust"][:5]).tolist() == [5] * 4


def test_the_curriculum_scales_penalties_alone(make_nominal_task):
    recipe = make_nominal_task()
    whole, part = (start(recipe, difficulty=share).step(FOLDED).terms for share in (1, 0.2))
    assert (whole < 0).sum() > 5
    assert part == pytest.approx(np.where(recipe.weights < 0, 0.2, 1) * whole)


def test_a_term_of_the_wrong_shape_or_without_a_mirror_is_named(own, make_task):
    @own.reward
    @own.privileged
    def column(env):
        return np.ones((env.robots, 1))

    with pytest.raises(Refusal, match=r"'column' returns shape \(8, 1\). Return \(robots,\)"):
        start(make_task(rewards={"column": 1})).step(STILL)
    with pytest.raises(Refusal, match="'column' is not marked as `mirrored`"):
        Learner(make_task(critic=["column"]), seed=0)
    with pytest.raises(Refusal, match="exists already"):
        own.reward(lambda env: 0)
        own.reward(lambda env: 1)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"events": {"psuh": None}}, "event 'psuh' is unknown. Did you mean 'push'"),
        ({"events": {"push": {"evry": 1}}}, "events.push has no key 'evry'. Did you mean 'every'"),
        ({"events": {"push": {"every": -1}}}, "must not be negative"),
        ({"terminations": {"illegal_contact": {}}}, "lacks the key 'links'"),
        ({"terminations": {"illegal_contact": {"links": 3}}}, "illegal_contact.links: "),
        ({"task": "slalom"}, "There is no task 'slalom'"),
        ({"task": "recovery"}, "not of the kind 'velocity'. Set kind: recovery"),
    ],
)
def test_a_list_that_cannot_work_is_refused(make_task, sections, message):
    with pytest.raises(Refusal, match=message):
        make_task(**sections)
