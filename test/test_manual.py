"""The manual's Python runs as it is printed, and its names and links lead somewhere."""

import importlib
import re
import runpy
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import Image

from sim2real import Policy, RobotState
from sim2real.envs.catalogue import Terms
from sim2real.evaluate.recording import record
from sim2real.policy import terms
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import layout
from tiny_policies import contract, linear, policy
from watching_policy import watcher

ROOT = Path(__file__).resolve().parents[1]
BLOCKS = [
    block
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    for block in re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)
]
SIGNS = (
    *("policy.reset()", "= decode(", "@observation_term", "read_log("),
    *("read_frames(", "renderer.render(", "score_episodes(", "find_troubles("),
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the block that holds a sign, and gives the names that it leaves."""
    monkeypatch.chdir(tmp_path)

    def run(sign, edit=lambda text: text, **given):
        (block,) = (block for block in BLOCKS if sign in block)
        Path("block.py").write_text(edit(block))
        return runpy.run_path("block.py", given)

    return run


def test_no_block_is_left_out():
    assert [block for block in BLOCKS if not any(sign in block for sign in SIGNS)] == []


def test_a_policy_acts(run):
    names = run("policy.reset()")
    assert np.abs(names["command"].position - names["policy"].default_pose).max() < 1


def test_a_policy_sees(run, so101):
    message = Image(encoding="bgr8", width=96, height=96, step=288, data=bytes([1, 2, 3] * 96 * 96))
    arm = {"policy": Policy.load("so101_pick_place"), "q": so101.keys.poses.stand}
    names = run("= decode(", m=message, RobotState=RobotState, dq=np.zeros(6), **arm)
    assert np.unique(names["policy"].pixels.reshape(-1, 3), axis=0).tolist() == [[3, 2, 1]]


def test_a_term_of_ones_own_reaches_the_network(run, monkeypatch):
    monkeypatch.setattr(terms, "_TERMS", dict(terms._TERMS))
    run("@observation_term")
    own = policy(linear(np.ones((1, 2))), contract(observation=["is_moving"]))
    state = RobotState(own.default_pose, np.zeros(2))
    moving, still = (own.act(state, (speed, 0, 0)).position for speed in (0.2, 0.05))
    assert still == pytest.approx(own.default_pose)
    assert moving - still == pytest.approx(own.contract.action.scale)


def test_a_log_is_read(run, go2, capsys):
    columns = [f"{joint}/{part}" for joint in go2.joints for part in ("position", "target")]
    rows = [[step / 100, *np.repeat(go2.keys.poses.stand, 2) + step / 1e3] for step in range(101)]
    np.savetxt("bench.csv", rows, delimiter=",", header=",".join(["time", *columns]), comments="")
    run("read_log(")
    assert capsys.readouterr().out.endswith("(101, 12) (101, 12)\n")


def test_frames_are_read(run, so101):
    start = {"pose": so101.keys.poses.stand, "layout": layout("pick_place", 0)}
    with closing(SimulatedRobot(find_engine("pybullet"), so101, nominal(so101), **start)) as robot:
        loop = ControlLoop(robot, watcher(so101))
        with record(loop, Path("runs/arm")):
            assert loop.start()
    assert run("read_frames(")["frame"].pixels.shape == (96, 96, 3)


def test_a_table_is_rendered(run, so101):
    assert run("renderer.render(")["pixels"].shape == (96, 96, 3)


def test_episodes_are_scored(run, so101):
    tally = run("score_episodes(", lambda text: text.replace("setting, 50", "setting, 1"))["tally"]
    assert (tally.score, tally.failures) == (1, {})


def test_a_trouble_is_walked(run):
    walk = run("find_troubles(", lambda text: text.replace('"seen"', '"delay"'))["walk"]
    assert walk.score > 0.6 and not walk.fell


def test_each_name_of_the_api_is_defined_where_the_manual_says():
    rows = re.findall(r"^\| `(\S+)` \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert len(rows) > 15
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            found = getattr(importlib.import_module(module), name)
            assert isinstance(found, Terms) or found.__module__.startswith(module)


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = set(re.findall(r"\]\(([\w-]+\.md)", index.read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md") if page != index}


def test_every_page_that_the_source_cites_exists():
    sources = (*ROOT.glob("src/**/*.py"), *ROOT.glob("config/**/*.*ml"))
    cited = {page for file in sources for page in re.findall(r"docs/\S+?\.md", file.read_text())}
    assert len(cited) > 10
    assert [page for page in cited if not (ROOT / page).exists()] == []


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/*.md")):
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else ()
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {link}")
    assert broken == []
