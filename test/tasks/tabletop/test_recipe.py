import numpy as np
import pytest

from sim2real import Policy
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.tasks.tabletop.recipe import TabletopRecipe
from sim2real.tasks.velocity.recipe import VelocityRecipe


def test_a_file_of_format_1_gives_this_contract(formats):
    contract = Recipe.load(formats / "arm_task_v1.yaml").contract
    assert [term.term for term in contract.observation] == ["joint_offset", "target_error", "goal"]
    assert contract.action.relative
    assert contract.action.reach.tolist() == [0.25] * 5 + [0.35]
    assert contract.action.target_range[5].tolist() == [-0.1, 0.6]
    assert contract.goal.default == (0.25, 0.05, 0.0125)
    assert contract.goal.region.bearing_degrees == (-30, 30)


def test_a_reach_is_told_nothing_of_the_ball(so101):
    contract = Recipe.load("so101_reach").contract
    assert [term.term for term in contract.observation] == ["joint_offset", "target_error"]


def test_the_view_is_what_the_crop_leaves_of_the_lens(tiny):
    edge = np.tan(np.radians(50))
    assert tiny("so101_reach").view == pytest.approx([edge, edge])
    wide = tiny("so101_reach", policy={"camera": {"size": [32, 16]}})
    assert wide.view == pytest.approx([edge, edge / 2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "pick_plaec"}, "pick_place"),
        ({"robot": "go2", "policy": {"reach": 0.2}}, "needs an arm"),
        ({"policy": {"jaws": [-1, 0.6]}}, "beyond the gripper's limits"),
        ({"policy": {"goal": [0.6, 0]}}, "outside"),
        ({"policy": {"camera": {"size": [30, 30]}}}, "multiples of 4"),
        ({"policy": {"camera": {"crop": [0, 0, 0.5, 1]}}}, "centre or none"),
        ({"script": {"grip": 0.7}}, "inside policy.jaws"),
        ({"rewards": {"foot_lift": 1}}, "'foot_lift' is unknown"),
        ({"physics": {"substeps": 2}}, "at least 5"),
        ({"teacher": {"cloning": 0, "steps": 0}}, "learn nothing"),
        ({"teacher": {"tolerance": {"end": 0.1}}}, "only tightens"),
        ({"teacher": {"policy": "so101_reach"}}, "another 'observation'"),
        ({"student": {"memory": 1e9}}, "over 4 GB"),
        ({"looks": {"table": ["wood"]}}, "no texture 'wood'"),
    ],
)
def test_a_task_that_cannot_work_is_refused(so101, changes, message):
    with pytest.raises(Refusal, match=message):
        Recipe.load("so101_pick_place", changes=changes)


def test_what_is_only_for_legs_refuses_an_arm_and_the_other_way_round(so101, walker):
    with pytest.raises(Refusal, match="not for its kind of task"):
        VelocityRecipe.load("so101_reach")
    with pytest.raises(Refusal, match="made for an arm"):
        TabletopRecipe.of(walker)


def test_more_processes_are_refused_before_a_folder_is_made(so101, tmp_path, capsys):
    assert main(["train", "so101_reach", "--out", str(tmp_path / "run"), "--processes", "2"]) == 2
    assert "one process" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["so101_reach", "so101_pick_place", "so101_push"])
def test_a_shipped_policy_was_trained_on_its_shipped_task_in_one_run(so101, name):
    task, policy = TabletopRecipe.load(name), Policy.load(name)
    provenance = policy.contract.provenance
    chosen = provenance["task"]["randomization"]
    bare = policy.contract.model_copy(update={"provenance": {}})
    assert bare.to_json() == task.contract.to_json()
    auto = {
        "policy": dict.fromkeys(["step", "reach", "jaws"]),
        "script": dict.fromkeys(["pitch_degrees", "grip", "aside"]),
    }
    assert TabletopRecipe.of(policy, changes=auto | {"randomization": chosen}).data() == task.data()
    assert provenance["command"].startswith(f"sim2real train {name} ")
    assert provenance["resumes"] == 0
    assert "teacher" not in provenance
    rebuilt = TabletopRecipe.of(policy)
    assert rebuilt.ranges.model_dump(mode="json") == task.ranges.model_dump(mode="json")
