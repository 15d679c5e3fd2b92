import contextlib
import functools
import os
import time
from dataclasses import replace
from pathlib import Path

import pybullet_data

from sim2real import resources
from sim2real.robot.drafting.draft import draft_robot

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import pytest

from sim2real import Policy
from sim2real.errors import Refusal
from sim2real.robot.profile import Profile

pytest_plugins = ["task_fixtures"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Files stay whole, on one worker each. The group "dds" is the longest, and so starts first."""
    items.sort(key=lambda item: group_of(item) != "dds")
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))


def group_of(item):
    """Emulators would meet on their domain, and graphs that are only planned on their locks."""
    name = "-".join(item.path.relative_to(Path(__file__).parent).parts)
    quick_graph = name.startswith("nodes") and not item.get_closest_marker("slow")
    return "dds" if quick_graph or name.startswith(("hardware-g", "nodes-test_go2")) else name


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    """No test finds another's warm motors, or the user's."""
    folder = tmp_path_factory.getbasetemp() / f"state-{time.time_ns()}"
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))


@pytest.fixture(autouse=True)
def own_priority():
    """`doctor` raises that of its process, which would starve the tests beside it."""
    nice = os.getpriority(os.PRIO_PROCESS, 0)
    yield
    if os.sched_getscheduler(0) != os.SCHED_OTHER:
        for thread in map(int, os.listdir("/proc/self/task")):
            with contextlib.suppress(OSError):
                os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))
                os.setpriority(os.PRIO_PROCESS, thread, nice)


@pytest.fixture(scope="session")
def go2():
    return Profile.load("go2")


@pytest.fixture(scope="session")
def g1():
    return Profile.load("g1")


@pytest.fixture(scope="session")
def so101():
    try:
        return Profile.load("so101")
    except Refusal as refusal:
        if "not installed" not in str(refusal):
            raise
        pytest.skip("the so101 extra is not installed")


@pytest.fixture(scope="session")
def drafted(so101, tmp_path_factory):
    """Gives the profile that `robot init` drafts of a maker's arm."""
    robots = resources.in_package("package://example-robot-data/robots")
    sources = {
        "panda": robots / "panda_description/urdf/panda.urdf",
        "ur5": robots / "ur_description/urdf/ur5_robot.urdf",
        "z1": robots / "z1_description/urdf/z1.urdf",
        "xarm": Path(pybullet_data.getDataPath()) / "xarm/xarm6_with_gripper.urdf",
    }

    @functools.cache
    def draft(name):
        made = draft_robot(sources[name], tmp_path_factory.mktemp(name), name)
        replace(made, meshes={}).write()
        return Profile.load(made.path)

    return draft


@pytest.fixture(scope="session")
def crazyflie():
    return Profile.load("crazyflie")


@pytest.fixture(scope="session")
def panda(so101):
    return Profile.load("panda")


@pytest.fixture(scope="session")
def leap():
    return Profile.load("leap")


@pytest.fixture
def walker():
    return Policy.load("go2_walk")


@pytest.fixture(scope="session")
def shared():
    """Other people's files, which the project may test against but not contain."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared/data is not here")
    return folder


@pytest.fixture
def patient_arm(so101, tmp_path):
    """An SO-101's profile whose hazards outwait a busy computer."""
    text = so101.yaml_text.replace("state_timeout: 0.1", "state_timeout: 5\n  clock_jump: 5")
    text = text.replace(
        "command_timeout: 0.1", "command_timeout: 5\n  frozen_window: 5\n  tracking: {window: 5}"
    )
    (path := tmp_path / "patient.yaml").write_text(
        text.replace("image_timeout: 0.3", "image_timeout: 5")
    )
    return path
