import contextlib
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.errors import Refusal
from sim2real.sim.engine import ENGINES, Scene, find_engine
from sim2real.sim.parameters import nominal


def engine_or_skip(name):
    try:
        return find_engine(name)
    except Refusal as refusal:
        pytest.skip(str(refusal))


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    """Each engine's class in turn."""
    return engine_or_skip(request.param)


@pytest.fixture
def gazebo():
    return engine_or_skip("gazebo")


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def start(engine, closing):
    """Starts the engine with a 2.5 ms step; by default, standing just above the ground."""

    def start(profile, pose=None, height=None, fixed_base=False, **changes):
        pose = profile.keys.poses.stand if pose is None else np.array(pose, dtype=float)
        height = height or profile.base_height(pose) + 0.001
        own = replace(nominal(profile), **{key: np.array(v) for key, v in changes.items()})
        return closing(engine(Scene(profile, own, 0.0025, pose, height, fixed_base)))

    return start


class Reference:
    """Unitree's URDF, read with none of the project's code."""

    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.above = {j.find("child").get("link"): j for j in self.root.findall("joint")}
        self.inertials = {
            link.get("name"): link.find("inertial") for link in self.root.findall("link[inertial]")
        }
        self.masses = {n: float(i.find("mass").get("value")) for n, i in self.inertials.items()}
        self.mass = sum(self.masses.values())

    def limits(self, joints, key):
        return np.array(
            [float(self.root.find(f"joint[@name='{j}']/limit").get(key)) for j in joints]
        )

    def position(self, link, angles, point=(0, 0, 0)):
        while (joint := self.above.get(link)) is not None:
            if joint.get("name") in angles:
                turn = self.vector(joint, "axis", "xyz") * angles[joint.get("name")]
                point = Rotation.from_rotvec(turn).apply(point)
            point = Rotation.from_euler("xyz", self.vector(joint, "origin", "rpy")).apply(point)
            point, link = (
                point + self.vector(joint, "origin", "xyz"),
                joint.find("parent").get("link"),
            )
        return point

    def centre_of_mass(self, angles):
        centres = [
            self.position(link, angles, self.vector(inertial, "origin", "xyz"))
            for link, inertial in self.inertials.items()
        ]
        return np.average(centres, axis=0, weights=list(self.masses.values()))

    @staticmethod
    def vector(parent, tag, key):
        return np.array(parent.find(tag).get(key, "0 0 0").split(), dtype=float)


@pytest.fixture(scope="session")
def unitree(shared):
    return Reference(shared / "go2" / "go2_description.urdf")
