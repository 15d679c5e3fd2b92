"""Below tasks/ and hardware/, code asks for a capability, and never for the kind of robot."""

import ast
import re
from pathlib import Path

import pytest

import sim2real

SOURCE = Path(sim2real.__file__).parent
ABOVE = ("cli", "bench", "commandline", "nodes", "view", "tasks", "hardware")
ROBOTS = {path.stem for path in (Path(__file__).parents[1] / "config/robots").glob("*.yaml")}
RAW_KEYS = re.compile(r"\b(keys\.base|safe_state\.mode|actuators\.servo)$")
KIND = re.compile(r"(is|for|if)_(an?_)?(arm|quadruped|legged|walker)$")

ABOUT_THE_BASE = {
    "adapt/identification/identify.py": "a bolted base is held, as a hanging one is",
    "estimation/estimator.py": "it has no motion to estimate",
    "evaluate/bag_report/plots.py": "it has no velocity to plot",
    "evaluate/gap/excerpts.py": "only a robot that cannot fall can be replayed open-loop",
    "evaluate/snapshot.py": "it is drawn where it is bolted",
    "policy/contract.py": "it cannot follow a velocity",
    "runtime/sequence.py": "it cannot fall, so it takes no recovery policy",
    "safety/monitor.py": "it cannot fall, so it is granted no recovery",
    "sim/mjcf.py": "it is welded to the world",
    "sim/mujoco_engine.py": "it stays in place, so the view is closer",
    "sim/pybullet_engine.py": "it can carry the rotors' flywheels",
    "sim/simulated_robot.py": "it starts on its mount",
    "sim/worlds/world.py": "it is bolted down, and may be to an obstacle",
}
"""Where `profile.fixed_base` may be read, and what it has to do with the base there."""


def offences(name, text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            values = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
            yield from (f"compares with '{value}'" for value in values if value in ROBOTS)
        if KIND.search(getattr(node, "attr", None) or getattr(node, "id", "")):
            yield f"asks {ast.unparse(node)}"
        if name.startswith("robot/"):  # Here the keys become capabilities.
            continue
        if isinstance(node, ast.Attribute):
            asked = ast.unparse(node)
            unexplained = asked.endswith("profile.fixed_base") and name not in ABOUT_THE_BASE
            if unexplained or RAW_KEYS.search(asked):
                yield f"reads {asked}"
        if isinstance(node, ast.FunctionDef) and only_tests_the_hand(node):
            yield f"{node.name} asks whether there is a hand, and has no use for one"


def only_tests_the_hand(function):
    """To refuse a robot that lacks one is a use too."""
    parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
    hands = [node for node in parents if getattr(node, "attr", "") == "hand"]
    hands = [node for node in hands if re.search(r"(profile|keys)$", ast.unparse(node.value))]
    tests = ast.If, ast.IfExp, ast.BoolOp, ast.UnaryOp, ast.Compare
    used = any(not isinstance(parents[node], tests) for node in hands)
    return hands and not used and not any(isinstance(node, ast.Raise) for node in parents)


def test_nothing_below_the_line_asks_what_kind_of_robot_it_has():
    names = [path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.py")]
    below = [name for name in names if name.partition("/")[0] not in ABOVE]
    assert {"safety/monitor.py", "robot/profile.py"} < set(below) and "so101" in ROBOTS
    texts = {name: (SOURCE / name).read_text(encoding="utf-8") for name in below}
    assert [f"{name} {what}" for name in below for what in offences(name, texts[name])] == []


@pytest.mark.parametrize(
    "line",
    [
        "kind = Servo if profile.hand else Motor",
        "needs_imu = not self._profile.fixed_base",
        "holds = profile.keys.safe_state.mode == 'hold'",
        "gains = () if keys.actuators.servo else ('kp', 'kd')",
        "quick = profile.name in ('go2', 'a1')",
        "period = 0.05 if contract.for_an_arm else 0.02",
    ],
)
def test_each_way_of_asking_is_noticed(line):
    assert len(list(offences("envs/new.py", f"def choose(profile):\n    {line}"))) == 1
