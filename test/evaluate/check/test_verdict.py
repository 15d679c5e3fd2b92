import json
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest

from sim2real import Policy, Refusal
from sim2real.cli.main import main
from sim2real.evaluate.check import inspection, verdict
from sim2real.evaluate.check.changes import Change
from sim2real.evaluate.check.examiner import Examiner, Remedy
from sim2real.evaluate.check.guesses import guesses
from sim2real.evaluate.passes import record_check, require_pass
from sim2real.evaluate.tally import Episode, Tally
from sim2real.evaluate.task import TASKS
from sim2real.evaluate.workers import Workers
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Origin, Twin
from sim2real.tasks.recovery.falls import Attempt, Falls
from sim2real.tasks.velocity.course import COURSES, STANDARD
from sim2real.tasks.velocity.examiner import Merit, VelocityExaminer
from tiny_policies import linear, model, policy, statue

pytest.importorskip("mujoco")


@pytest.fixture(autouse=True)
def brief_course(monkeypatch):
    """A goal on each axis, as few as tell a mistake."""
    goals = (STANDARD.goals[2], STANDARD.goals[4], STANDARD.goals[6])
    monkeypatch.setitem(COURSES, "standard", replace(STANDARD, goals=goals, goal_seconds=2.0))


def check(made, path, capfd):
    path.write_bytes(made.model)
    status = main(["check", str(path), "--jobs", "1", "--json"])
    printed = capfd.readouterr()
    return status, json.loads(printed.out), printed.err


def test_a_wrong_leg_order_fails_and_the_printed_fix_earns_a_pass(walker, go2, tmp_path, capfd):
    joints = [walker.joint_names[3 * leg + i] for leg in (1, 0, 3, 2) for i in range(3)]
    wrong = Contract.parse(walker.contract.to_data() | {"joints": joints}, "")
    spoilt = policy(onnx.load_from_string(walker.model), wrong)
    status, result, text = check(spoilt, tmp_path / "spoilt.onnx", capfd)
    assert (status, result["ok"], result["fix"]["cause"]) == (1, False, "leg order")
    with pytest.raises(Refusal, match="failed its last check"):
        require_pass(Policy.load(tmp_path / "spoilt.onnx"), go2)

    fix, fixed = tmp_path / "fix.yaml", tmp_path / "fixed.onnx"
    fix.write_text(re.search(r"fix.yaml:\n(.*)and run", text, re.DOTALL)[1])
    assert main(["import", f"{tmp_path}/spoilt.onnx", f"--contract={fix}", f"-o{fixed}"]) == 0
    assert Policy.load(fixed).joint_names == walker.joint_names
    assert main(["check", str(fixed), "--jobs", "1"]) == 0
    require_pass(Policy.load(fixed), go2)


def test_doubled_hip_scales_fail_though_the_score_is_high(walker, go2):
    data = walker.contract.to_data()
    scale = data["action"]["scale"]
    doubled = [s * (2 if "hip" in j else 1) for j, s in zip(data["joints"], scale, strict=True)]
    wrong = Contract.parse(data | {"action": data["action"] | {"scale": doubled}}, "")
    found = verdict.check_policy(Policy(walker.model, "p", wrong), go2, Workers(1))
    assert found.score > 0.85 and not found.ok
    assert found.remedy.change.keys["action"]["scale"] == scale[0] == max(scale)


@pytest.mark.parametrize(
    ("changed", "beats"),
    [
        ((0.88, 43), True),
        ((0.88, 44), False),
        ((0.86, 20), False),
        ((0.99, 59), True),
        ((0.99, 61), False),
        ((0.97, 50), False),
    ],
)
def test_a_mild_change_must_save_power_or_gain_score(changed, beats):
    assert Merit(*changed).beats(Merit(0.9, 50)) is beats


@pytest.fixture
def scoring(walker, go2, monkeypatch):
    """Checks a policy whose rollout and whose best change are given these scores."""

    def tally(score):
        return Tally(None, [Episode(score=score, seconds=1, energy=100)])

    def checked(score, changed=0.0, engine="mujoco", profile=go2, twin=None):
        remedies = [Remedy(Change("kp", "set kp to 40", {}), tally(changed))]
        monkeypatch.setattr(VelocityExaminer, "engine_for", lambda *_: engine)
        monkeypatch.setattr(VelocityExaminer, "play", lambda *_: tally(score))
        monkeypatch.setattr(VelocityExaminer, "mild_remedy", lambda *_: (None, 8))
        monkeypatch.setattr(VelocityExaminer, "promising", lambda *_: (remedies, 300))
        found = verdict.check_policy(walker, profile, Workers(1), twin=twin)
        return [finding.topic for finding in found.findings if finding.status == "fail"]

    return checked


def test_a_named_mistake_fails_a_policy_that_walks(scoring):
    assert scoring(0.65, 0.9) == scoring(0.8, 0.97) == ["search"]
    assert scoring(0.65, 0.7) == []


def test_a_middling_score_is_no_pass_where_no_mistake_can_be_looked_for(scoring):
    assert (scoring(0.74, engine="pybullet"), scoring(0.76, engine="pybullet")) == (["search"], [])


def test_a_twin_that_replays_poorly_earns_no_pass(scoring, go2):
    log = Origin(path="", sha256="", seconds=60, fixed_base=False, rmse_before=0.05, rmse_after=0.1)
    assert scoring(0.95, twin=Twin.of(go2, {}, log=log)) == ["twin"]
    better = log.model_copy(update={"rmse_after": 0.04})
    assert scoring(0.95, twin=Twin.of(go2, {}, log=better)) == []
    distrusted = better.model_copy(update={"poor": True})
    assert scoring(0.95, twin=Twin.of(go2, {}, log=distrusted)) == ["twin"]


def test_a_drafted_profile_fails_until_every_guess_is_confirmed(scoring, go2, tmp_path):
    (tmp_path / "in.urdf").write_text(go2.urdf_text)
    assert main(["robot", "init", f"{tmp_path}/in.urdf", "-o", f"{tmp_path}/go2.yaml"]) == 0
    draft = Profile.load(tmp_path / "go2.yaml")
    assert scoring(0.95, profile=draft) == ["profile"]
    assert guesses(draft)[0].text.startswith("state_rate, poses, standing, ")
    heading, body = draft.yaml_text.split("format:")
    for left, named in ((body.count("GUESS") - 1, ["field"]), (-1, [])):
        text = f"{heading}format:{body.replace('GUESS', 'confirmed', left)}"
        assert [f.text.split(":")[0] for f in guesses(replace(draft, yaml_text=text))] == named


@pytest.mark.parametrize(
    ("first", "of_forty", "played", "passes"),
    [(9, 0, 10, True), (8, 30, 40, True), (6, 29, 40, False), (5, 40, 10, False)],
)
def test_episodes_are_played_until_a_pass_is_clear(walker, go2, first, of_forty, played, passes):
    scores = [n < first for n in range(10)] + [n < of_forty - first for n in range(30)]
    examiner = Examiner(TASKS.find("velocity"), walker, go2, None, Workers(1))
    examiner.play = lambda _, numbers: Tally(None, [Episode(score=scores[n]) for n in numbers])
    tally = examiner.rollout()
    assert (len(tally.episodes), examiner.passes(tally)) == (played, passes)


@pytest.mark.parametrize(
    ("failing", "status", "text"),
    [
        ([], "ok", "8 of 8"),
        ([0, 1, 2], "fail", "5 of 8"),
        (range(6, 16), "ok", "30 of 40"),
        (range(6, 17), "fail", "29 of 40"),
    ],
)
def test_getting_up_is_tried_until_its_pass_is_clear(go2, monkeypatch, failing, status, text):
    def attempt(_, number):
        cause = "it stays down" if number in failing else ""
        return Attempt(score=not cause, fell=bool(cause), cause=cause, tilt=90)

    monkeypatch.setattr(Falls, "play", attempt)
    finding = verdict.check_policy(
        statue(go2, goal={"kind": "recovery"}), go2, Workers(1)
    ).findings[-1]
    assert finding.status == status and text in finding.text


def test_a_policy_that_cannot_walk_gets_no_invented_cause(go2, tmp_path, capfd):
    limp = statue(go2, kp=0, kd=0, observation=["angular_velocity"])
    status, result, text = check(limp, tmp_path / "p.onnx", capfd)
    assert (status, result["fix"]) == (1, None)
    assert "usual changes makes it walk" in text


def test_wrong_names_end_the_check_and_void_a_pass(go2, tmp_path, capfd):
    made = statue(go2, joints=["tail", *go2.joints[1:]])
    made.source = str(tmp_path / "p.onnx")
    record_check(made, go2, True, 0.9)
    status, result, _ = check(made, tmp_path / "p.onnx", capfd)
    assert (status, result["score"], result["findings"][-1]["topic"]) == (1, None, "names")
    with pytest.raises(Refusal, match="failed"):
        require_pass(made, go2)


@pytest.mark.parametrize(
    ("keys", "status", "text"),
    [
        ({}, "ok", "within"),
        ({"kp": {"*": 20, "RL_calf_joint": 400}}, "fail", "kp of RL_calf_joint is 400, outside"),
        ({"default_pose": 0}, "fail", "default_pose of FL_calf_joint is 0, outside -2.7227"),
        ({"goal": {"limit": [0, 0, 0]}}, "fail", "limit is zero"),
        ({"torque_limit": 30}, "warn", "the profile's limit holds"),
    ],
)
def test_values_are_held_against_the_profile(go2, keys, status, text):
    contract = statue(go2, **keys).contract
    (finding,) = inspection.ranges(contract, go2, VelocityExaminer.doubts(contract, go2))
    assert finding.status == status and text in finding.text


def test_targets_that_are_not_finite_fail(go2):
    broken = policy(linear(np.full((3, 12), np.nan)), statue(go2).contract)
    assert "not finite" in inspection.inference(broken).text


def test_a_task_that_falls_fails_the_policy(go2):
    rules = statue(
        go2, goal={"tasks": ["stand", "collapse", "rest"]}, observation=["task"]
    ).contract
    two = policy(linear([[0] * 12, [0, 2.24, -4.6] * 4, [0] * 12]), rules)
    finding = next(
        VelocityExaminer(TASKS.find("velocity"), two, go2, None, Workers(1)).other_tasks()
    )
    assert (finding.status, "'collapse'" in finding.text, two.task) == ("fail", True, "stand")


def test_actions_that_feed_on_themselves_are_named(go2):
    rules = statue(go2).contract.to_data() | {"observation": ["joint_offset", "last_action"]}
    network = linear(np.vstack([np.eye(12), 2 * np.eye(12)]))
    finding = inspection.inference(policy(network, Contract.parse(rules, "")))
    assert finding.status == "fail" and re.search("last_action.*action.clip", finding.text)
    rules["action"]["clip"] = 5
    assert inspection.inference(policy(network, Contract.parse(rules, ""))).status == "ok"


def test_a_lost_normalizer_is_named(walker, go2):
    """The walker's network, behind the inverse of a normalizer of the usual sizes."""
    own = walker.contract
    spreads = {"angular_velocity": 1.2, "projected_gravity": 0.1, "joint_offset": 0.15}
    spreads |= {"joint_velocity": 3.5, "last_action": 0.5, "goal": [0.6, 0.35, 1]}
    observer = Observer(own)
    sizes = list(zip(own.observation, observer.term_sizes, strict=True))
    factors = [np.broadcast_to(spreads.get(t.term, 1) * np.array(t.scale), n) for t, n in sizes]
    means = [[0, 0, -1] if t.term == "projected_gravity" else [0] * n for t, n in sizes]
    constants = {
        name: np.tile(np.concatenate(parts), own.history.length)[observer.layout]
        for name, parts in (("factor", factors), ("mean", means))
    }
    nodes = [("Mul", ["x", "factor"], ["y"]), ("Add", ["y", "mean"], ["z"])]
    front = model(nodes, {"x": [1, observer.size]}, {"z": [1, observer.size]}, constants)
    back = onnx.load_from_string(walker.model)
    network = onnx.compose.merge_models(front, back, [("z", back.graph.input[0].name)], prefix1="f")
    terms = [term.model_copy(update={"scale": 1.0}) for term in own.observation]
    raw = policy(network, own.model_copy(update={"observation": tuple(terms)}))
    with Workers(1) as workers:
        sound, lost = (
            VelocityExaminer(TASKS.find("velocity"), p, go2, None, workers)
            for p in (statue(go2), raw)
        )
        assert "normalizer" in lost.lost_normalizer(lost.rollout()).text
        assert sound.lost_normalizer(sound.rollout()) is None
