import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from pages import Page
from sim2real.cli.main import main
from sim2real.evaluate.evaluation import Plan, evaluation_of
from sim2real.evaluate.report.page import render_page
from sim2real.evaluate.tally import Episode
from sim2real.evaluate.workers import Workers
from sim2real.sim.parameters import EVALUATION, TUNING
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.troubles.catalogue import GROUPS, find_troubles
from sim2real.tasks.velocity.troubles.ladder import Ladder
from sim2real.tasks.velocity.walk import Walking, Walks
from small_robots import driver, mouse, rover
from tiny_policies import statue

pytest.importorskip("mujoco")
BRIEF = Course(((0.5, 0, 0),), lead_in=0.1, goal_seconds=1.1)


def test_the_go2_meets_the_levels_as_written_and_half_of_the_further_troubles_are_held_out(go2):
    troubles = find_troubles(["all"], go2)
    assert troubles == (*GROUPS["seen"], *GROUPS["held_out"])
    first = [(trouble.name, trouble.show(trouble.everyday)) for trouble in troubles[:4]]
    assert first == [("ramp", "12°"), ("clutter", "5 cm"), ("pull", "30 N"), ("kicks", "1.4 m/s")]
    assert len(find_troubles(["Held-out"], go2)) == (len(troubles) - 4) / 2
    for trouble in troubles:
        assert trouble.everyday in trouble.levels
        assert abs(np.sign(np.diff(trouble.levels)).sum()) == len(trouble.levels) - 1


def test_levels_go_with_a_robots_mass_and_size():
    small = mouse()
    size, mass = small.base_height(small.keys.poses.stand) / 0.3333, small.description.mass / 16.087
    found = [t.everyday for t in find_troubles(["ramp", "clutter", "pull", "kicks"], small)]
    assert found == approx([12, 5 * size, 30 * mass, 1.4 * size**0.5], rel=0.005) and size < 0.5


@pytest.mark.parametrize(("build", "control"), [(mouse, statue), (rover, driver)])
def test_every_trouble_can_befall_another_robot(build, control):
    policy = control(profile := build())
    for trouble in find_troubles(["all"], profile):
        walking = Walking(policy, profile, "mujoco", "troubles", trouble=trouble)
        setup = replace(walking, level=trouble.levels[-1]).setup(5)
        assert len(setup.ground.shapes()) < 3000
        assert np.isfinite(setup.profile.legs.motion(profile.keys.poses.stand).positions).all()


def test_each_run_and_each_stream_draws_its_own_and_every_level_alike(walker, go2):
    walking = Walking(walker, go2, "mujoco", "troubles", trouble=find_troubles(["ramp"], go2)[0])

    def drawn(number=0, **changes):
        setup = replace(walking, **changes).setup(number)
        return setup.seed, setup.ground.uphill

    assert drawn() == drawn(level=20) == drawn(stream=TUNING)
    assert len({*drawn(), *drawn(4), *drawn(stream=EVALUATION)}) == 6


@pytest.mark.parametrize("first", range(8))
def test_bisection_finds_the_first_fall_in_three_more_tries(go2, first):
    for trouble in find_troubles(["ramp", "kicks"], go2):
        limit = (*trouble.levels, None)[first]
        ladder, wanted = Ladder(trouble, {}), [trouble.everyday]
        while wanted:
            fell = trouble.levels.index(wanted[0]) >= first
            ladder.tallies[wanted[0]] = Walks(None, [Episode(score=0), Episode(score=0, fell=fell)])
            wanted = ladder.wanted()
        assert ladder.limit == limit and len(ladder.tallies) <= 4


def test_the_figures_count_everyday_runs_and_keep_the_held_out_apart(walker, go2):
    pytest.importorskip("plotly")
    flags = {"troubles": ["weak_leg", GROUPS["held_out"][1].name]}
    evaluation = evaluation_of(Plan({"w": walker}, go2, ["mujoco"], "troubles", 2, None, flags))
    weak, other = evaluation.troubles
    evaluation.troubles = replace(weak, everyday=0, levels=(90, 0)), replace(other, levels=(6,))
    evaluation.course = BRIEF
    (result,) = evaluation.results(Workers(1))
    found = json.loads(json.dumps(result.headline.to_json(), allow_nan=False))
    assert (found["runs"], found["robots"]) == (4, "troubles")
    assert found["score"] == approx((found["seen"]["score"] + found["held_out"]["score"]) / 2)
    assert (found["held_out"]["runs"], found["held_out"]["falls"]) == (2, 0)
    assert found["falls"] == found["seen"]["falls"] > 0
    assert found["troubles"]["weak_leg"]["ladder"]["breaks_at"] == 0
    page = Page(render_page([result], evaluation.sections([result], []), ""))
    assert "holds at 90 %, falls at 0 %" in page.texts and result.verdict.grade == "not judged"


def test_a_task_without_troubles_refuses_them(capfd):
    assert main(["eval", "go2_recover", "--robots", "troubles"]) == 2
    assert "has no --robots troubles" in capfd.readouterr().err
