"""The ros2_control backend between the monitor and a simulated robot's forward controller."""

import contextlib

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.driver import ControllerFacts, Ros2Control
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes.settings import load_settings
from sim2real.policy.runner import Policy
from sim2real.robot.state import JointCommand
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin
from small_robots import driver, rover

KP, KD = 150.0, 1.5  # of servos that are far stiffer than the policy asks
ZEROS = np.zeros(12)


class Robot(SimulatedRobot):
    """It stands, held by its servos. What the control loop writes goes through the driver."""

    def __init__(self, profile, power=1.0, interface="position", policy=None):
        own, pose = Twin.load_or_nominal(None, profile).robot(None), profile.keys.poses.stand
        super().__init__(find_engine("mujoco"), profile, own, pose=pose)
        self.loop = ControlLoop(self, policy or Policy.load("go2_walk"), power)
        given = {"command_interface": interface, "controller_timeout": 0.3}
        given["effort_kd_limit"] = np.where(profile.slides, 40, 1).tolist()
        wiring = Wiring.read((load_settings()["hardware_driver"] | given).__getitem__, profile)
        limits = self.loop.monitor.limits
        self.driver = Ros2Control(profile, limits, wiring, self, lambda: self.loop.now)
        self._effort, self.heard = False, True
        self.lowest, self.peak = self.clearance, 0 * pose
        if interface == "position" or not profile.wheels.any():
            self.send(pose)
        self._effort = interface == "effort"
        self.run(0.6)
        self.driver.engage()
        self.lowest, self.peak = self.clearance, 0 * pose

    def ask(self):
        return ControllerFacts(self.profile.joints, servo_kp=(KP,), servo_kd=(KD,))

    def send(self, values):
        rows = (0, 0, values, 0, 0) if self._effort else (values, 0, 0, KP, KD)
        super().write(JointCommand(*np.broadcast_arrays(*rows, self.profile.motors.torque)))

    def write(self, command):
        self.driver.write(command)

    def step(self):
        reading = super().step()
        if self.heard:
            columns = reading.joint_positions, reading.joint_velocities, reading.joint_efforts
            self.driver.sources.take_imu(reading.imu, reading.stamp, self.loop.now)
            self.driver.take_joints(self.profile.joints, list(map(list, columns)), reading.stamp)
            self.driver.read()
        self.lowest = min(self.lowest, self.clearance)
        self.peak = np.maximum(self.peak, np.abs(self.torque))
        return reading

    def run(self, seconds, goal=None):
        for _ in range(round(seconds / self.period)):
            self.loop.step(goal)


def test_a_standing_robot_stays_up_through_arming_and_walks_within_its_power(go2):
    with contextlib.closing(Robot(go2, power=0.45)) as robot:
        robot.loop.monitor.arm(robot.loop.now)
        robot.run(1)
        robot.loop.monitor.stop()
        assert robot.loop.start()
        robot.run(1.5, (0.5, 0, 0))
        assert robot.lowest > 0.24
        assert robot.truth.position[0] > 0.3
        assert (robot.peak <= 1.1 * 0.45 * go2.allowed.torque).all()
        assert not robot.driver.hazards()


def test_wheels_are_driven_by_effort_and_get_none_while_their_speed_is_unknown():
    profile = rover()
    with pytest.raises(Refusal, match="'left_strut_wheel' is a wheel, and must not be sent a pos"):
        Wiring.read(load_settings()["hardware_driver"].__getitem__, profile)
    with contextlib.closing(Robot(profile, interface="effort", policy=driver(profile))) as robot:
        assert robot.loop.start()
        robot.run(1, (0.8, 0, 0))
        assert robot.truth.linear_velocity[0] == pytest.approx(0.8, abs=0.03)
        robot.heard = False
        robot.run(0.05, (0.8, 0, 0))
        assert robot.torque[:4].all() and not robot.torque[4:].any()


@pytest.mark.parametrize("interface", ["position", "effort"])
def test_a_standing_robot_rides_out_200_ms_without_states(go2, interface):
    with contextlib.closing(Robot(go2, interface=interface)) as robot:
        stand = JointCommand(*(ZEROS + row for row in (go2.keys.poses.stand, 0, 0, 60, 2, 20)))
        for state in range(400):
            robot.heard = not 200 <= state < 240
            robot.step()
            robot.write(stand)
            assert not robot.driver.hazards()
        assert robot.lowest > 0.26


def test_one_limit_of_damping_does_not_serve_a_slide():
    given = load_settings()["hardware_driver"] | {
        "command_interface": "effort",
        "controller_timeout": 0.3,
    }
    with pytest.raises(Refusal, match="would leave it undamped"):
        Wiring.read(given.__getitem__, rover())
