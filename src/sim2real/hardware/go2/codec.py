"""Between the robot's records and ours: joints go by name, and a quaternion's w moves last."""

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.go2.wire import LOW_CMD
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Imu, JointCommand, Reading

LEGS = ("FR", "FL", "RR", "RL")
MOTORS = tuple(f"{leg}_{part}_joint" for leg in LEGS for part in ("hip", "thigh", "calf"))
"""The joint in each slot."""

PERIOD = 0.002  # s between states, and between commands
HEAD, LOW_LEVEL, SERVO = (0xFE, 0xEF), 0xFF, 1
NO_POSITION, NO_VELOCITY = 2.146e9, 16000.0  # what Unitree puts in a slot that has no target
_FIELDS = ("q", "dq", "tau", "kp", "kd")
_COLDEST = -40  # °C; the field is one byte, so anything below this has wrapped round from above 127


def motor_temperatures(motors: np.ndarray) -> Array:
    """°C, from MotorState records."""
    return (motors["temperature"].astype(float) - _COLDEST) % 256 + _COLDEST


def require_go2(profile: Profile) -> None:
    """A Go2-W has the same wire, but another built-in controller, which we could not release."""
    if profile.wheels.any():
        raise Refusal(
            f"The profile '{profile.name}' has wheels, and the go2 backend drives only a Go2 on "
            "feet. A wheeled robot runs in the simulators, or through ros2_control."
        )
    if set(profile.joints) != set(MOTORS):
        raise Refusal(
            f"The profile '{profile.name}' is not a Go2's: its joints must be "
            f"{', '.join(MOTORS)}, in any order. Other robots use ros2_control."
        )


class Codec:
    """Only one thread may encode."""

    def __init__(self, profile: Profile):
        require_go2(profile)
        self.slots = np.array([MOTORS.index(name) for name in profile.joints])
        """(joints,) the slot of each of the profile's joints."""
        self._record = LOW_CMD.record()
        self._record["head"], self._record["level_flag"] = HEAD, LOW_LEVEL
        motors = self._record["motor_cmd"]
        motors["mode"], motors["q"], motors["dq"] = SERVO, NO_POSITION, NO_VELOCITY
        self._columns = [motors[name] for name in _FIELDS]

    def encode(self, command: JointCommand) -> bytes:
        """A LowCmd. It has no field for the torque limit, which is therefore lost."""
        values = command.position, command.velocity, command.effort, command.kp, command.kd
        for column, value in zip(self._columns, values, strict=True):
            column[self.slots] = value
        return LOW_CMD.encode(self._record)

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
        """A LowState, less its foot forces: they are raw counts, of unknown scale and offset."""
        motors, imu = record["motor_state"], record["imu_state"]
        w, x, y, z = imu["quaternion"].tolist()
        return Reading(
            stamp,
            *self.joints(record),
            Imu(
                np.array([x, y, z, w]),
                imu["gyroscope"].astype(float),
                imu["accelerometer"].astype(float),
            ),
            joint_efforts=motors["tau_est"][self.slots].astype(float),
            motor_temperatures=motor_temperatures(motors)[self.slots],
            battery=int(record["bms_state"]["soc"]) / 100,
        )
