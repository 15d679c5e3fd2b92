import os
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

from sim2real import Policy
from sim2real.robot.profile import Profile


@pytest.fixture(scope="session")
def go2():
    return Profile.load("go2")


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
