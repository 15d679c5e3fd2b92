import pytest

from sim2real.robot.profile import Profile


@pytest.fixture(scope="session")
def leap():
    return Profile.load("leap")
