"""Terms from a Python file that a task names."""

import hashlib
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from sim2real import Policy, Refusal, RobotState
from sim2real.cli.main import main
from sim2real.envs.terms import TERMS
from sim2real.learn.recipe import Recipe
from sim2real.learn.task_file import TaskFile
from task_fixtures import UNVARIED

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_terms"
HEAD = "import numpy as np; from sim2real.envs.terms import *\n"
STILL = np.zeros((8, 12), np.float32)
LISTED = {
    "reward": {"rewards": {"mine": 1}},
    "termination": {"terminations": {"mine": {}}},
    "event": {"events": {"mine": {"every": 900}}},
    "command": {"commands": {"mine": {}}},
    "privileged": {"critic": ["mine"]},
}


def constant(value, name="mine"):
    return f"{HEAD}@reward_term\ndef {name}(env):\n    return np.full(env.robots, {value})\n"


def load(task):
    return Recipe.load(task, trust=lambda _: None)


def start(recipe):
    return recipe.environment(np.random.default_rng(0), 8, staggered=False)


def earned(recipe, name="mine"):
    return start(recipe).step(STILL).terms[list(recipe.rewards).index(name)]


@pytest.fixture
def own_task(task_file, tmp_path):
    def write(code, **sections):
        (tmp_path / "mine.py").write_text(code)
        return task_file(terms="mine.py", **sections or LISTED["reward"])

    return write


def test_nothing_runs_without_trust(own_task, tmp_path, capsys):
    task = own_task(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    assert main(["train", str(task), "--out", str(tmp_path / "run")]) == 2
    assert re.fullmatch(r"sim2real: \S+mine.py holds Python.*--trust.\n", capsys.readouterr().err)
    with pytest.raises(Refusal, match="--trust"):
        Recipe.load(task)
    stored = TaskFile.read("go2_walk").data | {"terms": [{"path": "mine.py", "text": "1 / 0"}]}
    with pytest.raises(Refusal, match="instance of Script"):
        Recipe.from_file(TaskFile(stored, "A provenance", ()))
    assert {path.name for path in tmp_path.iterdir()} == {"mine.py", "small.yaml"}


def test_each_task_finds_its_files_beside_itself(own_task, tmp_path, monkeypatch):
    own_task(constant(2))
    (inner := tmp_path / "inner").mkdir()
    child = inner / "child.yaml"
    child.write_text("{extends: ../small.yaml, terms: [mine.py, ../mine.py], rewards: {more: 1}}")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Refusal, match=r"inner/mine.py does not exist"):
        load(child)
    (inner / "mine.py").write_text(constant(3, "more"))
    assert (earned(load(child)), earned(load(child), "more")) == (2, 3)
    (inner / "mine.py").write_text(constant(3))
    with pytest.raises(Refusal, match=rf"inner/mine.py, line 2: .* already in {tmp_path}/mine.py"):
        load(child)


def test_an_edit_is_read_and_reaches_no_other_task_or_process(own_task, make_task):
    first = load(own_task(constant(2)))
    second = load(own_task(constant(3)))
    assert [earned(each) for each in (first, second, pickle.loads(pickle.dumps(first)))] == [
        2,
        3,
        2,
    ]
    with pytest.raises(Refusal, match="'mine' is unknown"):
        make_task(rewards={"mine": 1})


def test_options_are_of_the_types_that_python_users_write(own_task):
    code = f"""from __future__ import annotations
{HEAD}
@reward_term
def mine(env: Unknown, low: float, names: tuple[str, ...], count=2, shift=1.0, axes=(), **more):
    return np.full(env.robots, low + len(names + ()) + sum(range(count)) + shift + sum(axes))
"""
    options = {"weight": 1, "low": -1, "names": ["a"], "count": 4, "shift": "0", "axes": [10]}
    assert earned(load(own_task(code, rewards={"mine": options}))) == 16
    with pytest.raises(Refusal, match=r"rewards.mine.shift: expected a finite number"):
        load(own_task(code, rewards={"mine": options | {"shift": "0,5"}}))


@pytest.mark.parametrize(
    ("sort", "body", "message"),
    [
        ("reward", "return (", r"4: '\(' was never closed"),
        ("reward", "return 1 / 0", "4: the reward 'mine' fails. ZeroDivisionError"),
        ("reward", "raise SystemExit", "4: .* SystemExit"),
        ("reward", "env.physics.contact_forces(['tail'])", "4: .* matches 'tail'"),
        ("reward", "env.truth.position[:] = 0", "4: .* read-only"),
        ("reward", "pass", "2: .* returns no numbers"),
        ("reward", "return env.truth.position", r"2: .* shape \(7, 3\) .* Return \(robots,\)"),
        ("reward", "return np.sqrt(-env.truth.height)", "2: the reward 'mine' returns nan"),
        ("reward", "pass\nimport neighbour", "5: the file fails. .*PYTHONPATH"),
        ("reward", "pass\nreturn", "5: .*'return' outside function"),
        ("reward", "pass\nreward_term(mine)", "5: .* on line 2 too"),
        ("reward", "pass\n@reward_term\ndef tilt(env): pass", "5: .*'tilt' exists already. Rename"),
        ("reward", "from sim2real.policy.terms import observation_term", "4: .* on the robot"),
        ("termination", "return env.truth.height", "2: .* Return a comparison"),
        ("event", "env.physics.push(rest[0], np.nan)", "2: the event 'mine' .* NaN"),
        ("command", "return rest[0][rest[1], 2]", r"2: .* Return \(robots, 3\)"),
        ("privileged", "return env.truth.height", r"2: .* Return \(robots, size\)"),
    ],
)
def test_a_mistake_is_told_with_its_line_before_training(own_task, sort, body, message):
    task = own_task(f"{HEAD}@{sort}_term\ndef mine(env, *rest):\n    {body}\n", **LISTED[sort])
    with pytest.raises(Refusal, match=f"mine.py, line {message}"):
        load(task)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def mine(env): pass", r"Put @reward_term above it in \S+mine.py"),
        ("@reward_term\ndef mine(env, weight=2): pass", "Rename the function's parameter"),
    ],
)
def test_a_function_that_the_task_cannot_use_is_explained(own_task, code, message):
    with pytest.raises(Refusal, match=message):
        load(own_task(HEAD + code))


def test_a_shipped_term_does_not_hide_that_of_a_package(make_task, monkeypatch):
    monkeypatch.setitem(TERMS.reward.functions, "feet_air_time", lambda env: 0)
    with pytest.raises(Refusal, match=r"have the reward 'feet_air_time'. Rename yours"):
        make_task(rewards={"feet_air_time": 1})


def test_a_command_is_ramped_and_kept_within_the_limits(own_task):
    code = f"{HEAD}@command_term\ndef mine(env, goals, drawn):\n    return 0 * goals + (9, -0.2, 0)"
    env = start(load(own_task(code, **LISTED["command"], **UNVARIED, goals={"limit": [0.5] * 3})))
    env.step(STILL)
    assert env.command.goal[0] == pytest.approx([0.08, -0.08, 0])  # 4 m/s² for 20 ms
    for _ in range(8):
        env.step(STILL)
    assert env.command.goal == pytest.approx(np.tile([0.5, -0.2, 0], (8, 1)))


def test_a_memory_lasts_for_an_episode(own_task):
    code = f"{HEAD}@reward_term\ndef mine(env):\n    (age := env.memory('age'))[:] += 1; return age"
    short = {"episode": {"seconds": 0.21}, "terminations": {"time_out": {"every": 1}}}
    env = start(load(own_task(code, **UNVARIED | short, **LISTED["reward"])))
    assert [env.step(STILL).terms[-1] for _ in range(13)] == [*range(1, 12), 1, 2]


def test_an_arm_takes_own_terms_and_no_commands(tmp_path, so101):
    (tmp_path / "mine.py").write_text(constant(2))
    (task := tmp_path / "arm.yaml").write_text("extends: so101_reach\nterms: mine.py\n")
    task.write_text(task.read_text() + "rewards: {mine: 1}\n")
    recipe = load(task)
    assert start(recipe).step(np.zeros((8, 6))).terms[-1] == 2
    made = {"task": recipe.data(), "ranges": {}}
    policy = Policy.load("so101_reach")
    policy.contract = policy.contract.model_copy(update={"provenance": made})
    assert list(type(recipe).of(policy).rewards) == list(recipe.rewards)[:-1]
    task.write_text(task.read_text() + "commands: {mine: {}}\n")
    with pytest.raises(Refusal, match="draws its own goals"):
        load(task)


def test_the_example_steers_towards_its_heading():
    env = start(load(EXAMPLE / "heading.yaml"))
    for _ in range(10):
        env.step(STILL)
    forward, limit = env.truth.rotation[:, :, 0], 1.2 * env.physics.power
    turn = np.angle(np.exp(1j * env.memory("heading")) / (forward[:, 0] + 1j * forward[:, 1]))
    wanted = env.memory("moving") * np.clip(0.5 * turn, -limit, limit)
    assert env.command.goal[:, 2] == pytest.approx(wanted, abs=0.02) and np.ptp(wanted) > 1
    assert env.critic_input[:, -1] == pytest.approx(turn, abs=1e-5)


def test_the_example_trains_resumes_and_leaves_a_policy_that_needs_no_file(
    task_file, tmp_path, capfd
):
    def status(*words):
        return main([str(word) for word in words]), capfd.readouterr().err

    code = shutil.copytree(EXAMPLE, tmp_path / "example") / "heading.py"
    train = "train", task_file(extends="example/heading.yaml"), "--out", tmp_path / "run", "--trust"
    assert status(*train, "--steps", 64)[0] == 0
    code.write_text(code.read_text().replace("gain *", "-gain *"))
    failed, message = status(*train, "--steps", 128, "--resume")
    assert failed and re.search(r"heading.py has changed .* --changed-terms", message)
    assert status(*train, "--steps", 128, "--resume", "--changed-terms")[0] == 0
    task_file(extends="example/heading.yaml", terminations={"too_low": None})
    assert re.search(r"another 'terminations.*--changed-terms", status(*train, "--resume")[1])
    assert status(*train, "--steps", 192, "--resume", "--changed-terms")[0] == 0
    task_file(extends="example/heading.yaml", policy={"kp": 30})
    assert "another 'policy.kp" in status(*train, "--resume", "--changed-terms")[1]

    policy = tmp_path / "run" / "policy.onnx"
    made = Policy.load(policy).contract.provenance
    (record,) = made["task"]["terms"]
    assert record["sha256"] == hashlib.sha256(code.read_bytes()).hexdigest()
    assert "--trust" in made["command"] and str(tmp_path) not in str(made)
    shutil.rmtree(code.parent)
    alone = Policy.load(policy)
    state = RobotState(alone.default_pose, np.zeros(12))
    assert np.abs(alone.act(state, (0, 0, 0)).position - alone.default_pose).max() < 1


@pytest.mark.slow
def test_a_nan_in_another_process_alone_is_told_once(own_task, tmp_path, capfd):
    late = "np.nan if env.steps > 9 and __import__('multiprocessing').parent_process() else 0"
    train = ["train", str(own_task(constant(late))), "--out", str(tmp_path / "run"), "--trust"]
    assert main([*train, "--processes", "2", "--steps", "640"]) == 2
    said = capfd.readouterr().err
    assert said.count("mine.py, line 2: the reward 'mine' returns nan") == 1
    assert "Traceback" not in said
