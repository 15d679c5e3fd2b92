"""Whole robots on their way to a goal, and the commands that score them."""

import json
import math

import numpy as np
import pytest

from sim2real import Policy, Refusal
from sim2real.bench.navigation.barn import BarnTrips, read_barn
from sim2real.cli.main import main
from sim2real.sim.depth_camera import DepthCamera
from sim2real.sim.worlds.loading import load_world
from sim2real.tasks.navigation.trips import Trips
from tiny_policies import navigator

BOTH = pytest.mark.parametrize("name", ["go2_walk", "go2_navigate"])


@BOTH
def test_with_its_lens_covered_it_stands_and_is_stuck(go2, monkeypatch, name):
    monkeypatch.setattr(DepthCamera, "_spoilt", lambda _, depths: depths * np.nan)
    places = []

    def watch(loop):
        places.append(loop.robot.truth.position[:2])

    trips = Trips(Policy.load(name), go2, "mujoco", world=load_world("wall:20"), watch=watch)
    assert trips.play(0).failure == "stuck"
    assert np.abs(places).max() < 0.2


def test_with_its_lens_covered_on_the_way_it_does_not_back_off(go2, monkeypatch):
    ahead, clear = [0], DepthCamera._spoilt
    monkeypatch.setattr(
        DepthCamera, "_spoilt", lambda *own: clear(*own) * (np.nan if max(ahead) > 1.5 else 1)
    )

    def watch(loop):
        ahead.append(loop.robot.truth.position[0])

    trips = Trips(Policy.load("go2_walk"), go2, "mujoco", world=load_world("wall:20"), watch=watch)
    assert trips.play(0).failure == "stuck"
    assert 1.5 < max(ahead) < ahead[-1] + 0.12


@BOTH
def test_it_finds_the_gap_in_a_row_of_posts(go2, tmp_path, name):
    rows = [f"0,{x:.3f},5" for x in np.arange(-4.5, 0, 0.15) if not -1.9 < x < -0.9]
    (path := tmp_path / "posts.csv").write_text("\n".join(["world,x,y", *rows]))
    trip = BarnTrips(Policy.load(name), go2, "mujoco", posts=read_barn(path), goal=5).play(0)
    assert trip.failure is None and 4 / 1.2 < trip.seconds < 15
    path.write_text("x;y\n1;2")
    with pytest.raises(Refusal, match="header world,x,y"):
        read_barn(path)


def test_the_goal_is_along_the_worlds_axes_on_any_walker(capsys):
    # It faces along y with a wall on its right. Only along the world's x is that goal free.
    words = f"--world wall:1 --start=0,0,{math.pi / 2} --goal -3,0 --walker go2_flat --runs 1"
    assert not main(["eval", "go2_navigate", *words.split(), "--robots", "field", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert [result[key] for key in ("score", "falls", "runs", "collisions")] == [1, 0, 1, 0]
    assert 2 < result["seconds"] < 6


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("eval go2_navigate --goal 3,0", "Give --world too"),
        ("eval go2_navigate --world wall:3 --goal 3", "--goal=DX,DY"),
        ("eval go2_navigate --world wall:3 --goal 3000,0", "up to 100 m"),
        ("eval go2_navigate --walker go2_navigate", "commands a policy that walks"),
        ("eval go2_navigate --walker g1_walk", "is for the robot 'g1'"),
        ("eval go2_walk --goal 3,0", "is for the navigation task"),
        ("run --policy go2_navigate,go2_navigate", "both navigate"),
        ("run --policy go2_navigate --course long", "no course 'long'"),
        ("run --recovery go2_navigate", "commands a policy that walks"),
        ("bench navigation go2_flat", "does not navigate"),
    ],
)
def test_a_mistake_is_named(capsys, words, said):
    assert main(words.split()) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keys", "words"),
    [({}, "names none"), ({"depth_rays": {"field_of_view": 120}}, "needs a camera of 120°")],
)
def test_a_policy_that_lacks_its_legs_or_its_camera_is_refused(go2, keys, words):
    with pytest.raises(Refusal, match=words):
        Trips(navigator((0, 0, 0), **keys), go2, "mujoco")
