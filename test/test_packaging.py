"""The package as a user installs it."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from live_graph import Session
from sim2real.cli.main import build_parser

ROOT = Path(__file__).resolve().parents[1]
CONTROL_NODES = (
    "hardware_driver",
    "state_estimator",
    "policy",
    "safety_monitor",
    "recorder",
    "tf_publisher",
)


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_an_installed_wheel_runs_from_any_folder(tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    skipped = shutil.ignore_patterns(".*", "runs", "build", "test", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=skipped)
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"
    python("-m", "pip", "install", *offline, "--prefix", prefix, source)
    shutil.rmtree(source)

    site = sysconfig.get_path("purelib", "posix_prefix", vars={"base": prefix})
    paths = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
    command = ["env", f"PYTHONPATH={paths}", prefix / "bin/sim2real", "run", "--course", "short"]
    with Session([*command, "--json"], tmp_path) as session:
        policy = session.probe.wait(lambda: session.probe.diagnostics("policy")["policy"])
        assert session.finish() == 0
        assert session.result["score"] > 0.7
    assert Path(policy) == prefix / "share/sim2real/models/go2_walk.onnx"
    assert len(list(prefix.glob("share/sim2real/launch/*.launch.py"))) == 3


def test_what_runs_on_a_robot_imports_no_simulator_and_no_learner():
    modules = [f"sim2real.nodes.{node}.__main__" for node in CONTROL_NODES]
    modules += ["sim2real.nodes.graph", "sim2real.evaluate.passes", "sim2real.cli.main"]
    script = (
        f"import sys, {', '.join(modules)}; sim2real.cli.main.build_parser(); print(*sys.modules)"
    )
    loaded = {name.split(".")[0] for name in python("-c", script).split()}
    assert "onnxruntime" in loaded
    assert loaded & {"torch", "mujoco", "pybullet", "scipy", "plotly"} == set()


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from parsers(child)


@pytest.mark.parametrize("parser", list(parsers(build_parser())), ids=lambda parser: parser.prog)
def test_every_command_explains_each_of_its_arguments(parser):
    assert parser.description
    assert parser.format_help().startswith(f"usage: {parser.prog}")
    plain = [a for a in parser._actions if not isinstance(a, argparse._SubParsersAction)]
    assert [action.dest for action in plain if not action.help] == []
