"""A Go2 in one trouble, without noise and without a policy."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.robot import rotations
from sim2real.robot.state import JointCommand
from sim2real.sim.engine import find_engine
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.troubles.catalogue import find_troubles
from sim2real.tasks.velocity.walk import Walking
from tiny_policies import statue

MASS, G = 16.087, 9.81  # the sum of the URDF's links
COURSE = Course(((0.5, 0, 0),), lead_in=0.05, goal_seconds=1.5)
FLOATING = {"height": 5.0, "gravity": 0.0}


class Rig:
    def __init__(self, setup, robot):
        self.setup, self.robot, self.time = setup, robot, 0.0
        self.loop = SimpleNamespace(robot=robot, spoil=lambda reading: reading)

    def run(self, seconds, pose=None, kp=100.0, kd=2.0, effort=0.0):
        """Holds a pose, by default the lying one. Returns the last reading."""
        pose = self.robot.profile.keys.poses.rest if pose is None else pose
        command = JointCommand(*np.broadcast_arrays(pose, 0.0, effort, kp, kd, 100.0))
        for _ in range(round(seconds / self.robot.period)):
            if self.setup.events:
                self.setup.events(self.loop, self.time)
            self.robot.write(command)
            reading = self.loop.spoil(self.robot.step())
            self.time += self.robot.period
        return reading

    def stand(self):
        """For one that starts `standing`. Returns the force under each foot."""
        self.run(0.7, self.robot.profile.keys.poses.stand, kp=200.0, kd=4.0)
        return self.robot.engine.foot_forces()

    def torques(self, seconds, effort):
        """(states, joints) that the motors deliver, when asked for this at each state."""
        found = []
        for state in range(round(seconds / self.robot.period)):
            self.run(self.robot.period, kp=0.0, kd=0.0, effort=effort(state))
            found.append(self.robot.torque)
        return np.array(found)

    def velocity(self):
        """Of the centre of mass, over one more state."""
        before = self._centre()
        self.run(self.robot.period)
        return (self._centre() - before) / self.robot.period

    def _centre(self):
        robot, description = self.robot, self.setup.profile.description
        base = rotations.pose(robot.truth.position, robot.truth.orientation)
        poses = description.poses(
            dict(zip(robot.profile.joints, robot.joint_positions, strict=True))
        )
        parts = [b.inertia.moved(base @ p) for b, p in zip(description.bodies, poses, strict=True)]
        return np.average([p.centre for p in parts], axis=0, weights=[p.mass for p in parts])


@pytest.fixture(params=["mujoco", "pybullet"])
def rig(request, go2):
    pytest.importorskip(request.param)

    def rig(name, level=None, number=0, height=None, standing=False, **parameters):
        (trouble,) = find_troubles([name], go2)
        own = {"course": COURSE, "trouble": trouble, "level": level}
        poses = go2.keys.poses.model_copy(update={"rest": go2.keys.poses.stand})
        upright = replace(go2, keys=go2.keys.model_copy(update={"poses": poses}))
        setup = Walking(
            statue(go2), upright if standing else go2, request.param, "nominal", **own
        ).setup(number)
        setup = replace(setup, height=height or setup.height).having(**parameters)
        robot = setup.robot(find_engine(request.param), go2)
        return Rig(setup, stack.enter_context(contextlib.closing(robot)))

    with contextlib.ExitStack() as stack:
        yield rig
