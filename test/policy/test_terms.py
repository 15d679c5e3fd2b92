import math

import numpy as np
import pytest

from sim2real import Refusal, RobotState
from sim2real.policy import terms
from sim2real.policy.observation import Observer
from sim2real.registry import import_plugins
from tiny_policies import contract, linear, policy

REST = RobotState(np.zeros(2), np.zeros(2))


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(terms, "_TERMS", dict(terms._TERMS))
    import_plugins.cache_clear()


def observe(term, state=REST, goal=(1, 0, 0), steps=1):
    rules = contract(observation=[term])
    made = policy(linear(np.zeros((Observer(rules).size, 2))), rules)
    for _ in range(steps):
        made.act(state, goal)
    return made.observation.tolist()


def test_gravity_points_forward_when_the_nose_is_down():
    pitch = math.radians(30)
    turned = np.array([0, math.sin(pitch / 2), 0, math.cos(pitch / 2)])
    seen = observe("projected_gravity", RobotState(np.zeros(2), np.zeros(2), turned))
    assert seen == pytest.approx([0.5, 0, -math.sqrt(3) / 2])


def test_the_gait_phase_advances_before_each_step_wraps_and_idles():
    term = {"term": "gait_phase", "frequency": 2.5, "offsets": [0, 0.5], "idle_below": 0.01}
    assert observe(term) == pytest.approx([0.05, 0.55])
    assert observe(term, steps=10) == pytest.approx([0.5, 0])
    assert observe(term, goal=(0, 0, 0)) == [-1, -1]


def test_the_gait_clock_is_sine_then_cosine():
    assert observe({"term": "gait_clock", "frequency": 2.5}, steps=5) == pytest.approx([1, 0])


def test_base_velocity_must_be_given_to_a_policy_that_observes_it():
    with pytest.raises(Refusal, match="linear_velocity"):
        observe("linear_velocity")


def test_a_registered_term_gets_its_options_and_its_name_is_its_own():
    @terms.observation_term
    def speed_asked(inputs, power: int = 1):
        return np.linalg.norm(inputs.goal, axis=1, keepdims=True) ** power

    assert observe({"term": "speed_asked", "power": 2, "scale": 2}, goal=(3, 4, 0)) == [50]

    def goal(inputs):
        return inputs.goal

    with pytest.raises(Refusal, match="'goal' exists already"):
        terms.observation_term(goal)


def test_an_installed_package_can_offer_terms(tmp_path, monkeypatch):
    (tmp_path / "offered_terms.py").write_text(
        "from sim2real.policy.terms import observation_term\n"
        "@observation_term\n"
        "def yaw_goal(inputs):\n"
        "    return inputs.goal[:, 2:]\n"
    )
    info = tmp_path / "offered_terms-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: offered-terms\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{terms.ENTRY_POINT_GROUP}]\nown = offered_terms\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert observe("yaw_goal", goal=(1, 2, 3)) == [3]
