import json

import numpy as np
import pytest
from pytest import approx

from sim2real.bench.gaits import footfalls as gaits
from sim2real.cli.main import main
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import nominal
from tiny_policies import contract, linear, policy

pytest.importorskip("mujoco")


def test_a_pace_is_told_from_a_trot():
    left, right = np.arange(10) < 6, np.arange(10) >= 4  # both are down in 2 states of 10
    pace = gaits.Gait(np.stack([left, right, left, right], axis=1), 0.1, 0.5)
    trot = gaits.Gait(np.stack([left, right, right, left], axis=1), 0.1, 0.5)
    assert (pace.diagonal, pace.same_side, pace.duty) == approx((0.2, 1, 0.6))
    assert (trot.diagonal, trot.same_side) == approx((1, 0.2))
    assert trot.diagram(1.0, 5)[2:] == ["hind left   ..###", "hind right  ###.."]


def test_feet_are_placed_by_where_they_stand(go2):
    listed = "[RR_foot, FL_foot, RL_foot, FR_foot]"
    text = go2.yaml_text.replace("[FL_foot, FR_foot, RL_foot, RR_foot]", listed)
    assert gaits.corners(Profile.parse(text, go2.urdf_text, "shuffled")) == [1, 3, 2, 0]


def test_each_task_is_selected_in_turn(go2, monkeypatch):
    monkeypatch.setattr(gaits, "SETTLING", 0.8)
    monkeypatch.setattr(gaits, "MEASURING", 0.2)
    # It leans away from its front left foot, which the first task folds up.
    weights = np.zeros((2, 12))
    weights[0, [2, 11]] = -0.9, -0.3
    keys = {"joints": list(go2.joints), "default_pose": go2.keys.poses.stand.tolist()}
    keys |= {"robot": "go2", "kp": 60, "kd": 2, "action": {"scale": 1}, "observation": ["task"]}
    waver = policy(linear(weights), contract(**keys, goal={"tasks": ["wave", "stand"]}))
    found = gaits.record_gaits(waver, go2, "mujoco", nominal(go2))
    assert found["stand"].duty == 1 and not found["wave"].contacts[:, 0].any()


def test_the_shipped_walker_trots(capfd):
    assert main(["bench", "gaits", "--policy", "go2_walk", "--json"]) == 0
    (gait,) = json.loads(capfd.readouterr().out)["tasks"].values()
    assert gait["diagonal"] > 0.8 and gait["same_side"] < 0.3
    assert gait["speed"] == approx(0.5, abs=0.1)
