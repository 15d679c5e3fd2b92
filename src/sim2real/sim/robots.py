"""The simulated robot that a profile stands for."""

from collections.abc import Callable

from sim2real.robot.profile import Profile
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.flight.multirotor import SimulatedMultirotor
from sim2real.sim.simulated_robot import SimulatedRobot


def robot_class(profile: Profile) -> Callable[..., SimulatedRobot]:
    if profile.rotors:
        return SimulatedMultirotor
    return CompliantArm if profile.compliance else SimulatedRobot
