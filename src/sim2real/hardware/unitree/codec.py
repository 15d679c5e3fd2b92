"""Between a robot's records and ours: joints go by name, and a quaternion's w moves last."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from sim2real.hardware.unitree.wire import Corrupt, Message
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Imu, JointCommand, Reading

PERIOD = 0.002  # s between states, and between commands
SERVO = 1
NO_POSITION, NO_VELOCITY = 2.146e9, 16000.0  # what Unitree puts in a slot that has no target
_FIELDS = ("q", "dq", "tau", "kp", "kd")


class WrongRobot(Corrupt):
    """A sound state of other hardware than the profile's. It says so in whole sentences."""


class Codec(ABC):
    """All that differs between Unitree's models on the wire. Only one thread may encode."""

    name: ClassVar[str]
    """The backend's."""
    motors: ClassVar[tuple[str, ...]]
    """The joint in each slot."""
    low_cmd: ClassVar[Message]
    low_state: ClassVar[Message]
    bms_state: ClassVar[Message | None] = None
    """If the charge comes on a topic of its own."""
    before_release: ClassVar[str]
    """What arming does about the built-in controller."""

    def __init__(self, profile: Profile):
        """It raises a Refusal for a profile of another robot."""
        self.profile, self.label = profile, self.name.capitalize()
        self.options: dict[str, int] = {}
        """Its further arguments, for another process to make the same."""
        self.slots = np.array([self.motors.index(name) for name in profile.joints])
        """(joints,) the slot of each of the profile's joints."""
        self._record = self.low_cmd.record()
        self._record["motor_cmd"]["mode"][self.slots] = SERVO
        self._columns = [self._record["motor_cmd"][name] for name in _FIELDS]

    @abstractmethod
    def temperatures(self, record: np.ndarray) -> Array:
        """(..., joints) °C, in a LowState or in each of an array of them."""

    @abstractmethod
    def is_bare(self, record: np.ndarray) -> bool:
        """Whether a LowState lacks what every robot fills in, and Unitree's simulator does not."""

    def charge(self, record: np.ndarray) -> Array | None:
        """From 0 to 1, if a LowState has it."""
        return None

    def require_own(self, record: np.ndarray, simulated: bool) -> None:  # noqa: B027
        """Raise WrongRobot for a LowState that tells of other hardware."""

    def remarks(self, record: np.ndarray) -> Iterator[str]:
        """What else `doctor` should warn of in a LowState."""
        return iter(())

    def encode(self, command: JointCommand) -> bytes:
        """A LowCmd. It has no field for the torque limit, which is therefore lost."""
        values = command.position, command.velocity, command.effort, command.kp, command.kd
        for column, value in zip(self._columns, values, strict=True):
            column[self.slots] = value
        return self.low_cmd.encode(self._record)

    def command(self, record: np.ndarray) -> JointCommand:
        """What a LowCmd asks of the motors, or each of an array of them."""
        motors = record["motor_cmd"][..., self.slots]
        q, dq, tau, kp, kd = (motors[name].astype(float) for name in _FIELDS)
        on = motors["mode"] == SERVO
        kp = np.where(on & (motors["q"] != np.float32(NO_POSITION)), kp, 0.0)
        kd = np.where(on & (dq != NO_VELOCITY), kd, 0.0)
        return JointCommand(q, dq, np.where(on, tau, 0.0), kp, kd, np.full(q.shape, np.inf))

    def joints(self, record: np.ndarray) -> tuple[Array, Array]:
        """The positions and velocities in a LowState."""
        motors = record["motor_state"]
        return motors["q"][self.slots].astype(float), motors["dq"][self.slots].astype(float)

    def reading(self, record: np.ndarray, stamp: int) -> Reading:
        """A LowState, less any foot forces: they are raw counts, of unknown scale and offset."""
        motors, imu = record["motor_state"], record["imu_state"]
        (w, x, y, z), charge = imu["quaternion"].tolist(), self.charge(record)
        return Reading(
            stamp,
            *self.joints(record),
            Imu(
                np.array([x, y, z, w]),
                imu["gyroscope"].astype(float),
                imu["accelerometer"].astype(float),
            ),
            joint_efforts=motors["tau_est"][self.slots].astype(float),
            motor_temperatures=self.temperatures(record),
            battery=None if charge is None else float(charge),
        )
