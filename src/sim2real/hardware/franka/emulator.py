"""A Franka's control box as libfranka meets it: its modes, its reflexes and its torque control."""

import math
import time
from collections import deque
from collections.abc import Iterable

import numpy as np

from sim2real.hardware.emulator import PacedEmulator
from sim2real.hardware.franka import fci, wire
from sim2real.hardware.franka.faults import FrankaInjection
from sim2real.hardware.franka.fci import Mode
from sim2real.hardware.franka.frames import Flange, carrier
from sim2real.hardware.franka.server import Server
from sim2real.hardware.franka.wire import Error, Move, Request
from sim2real.hardware.injection import Injection
from sim2real.robot.state import GRAVITY, Array, Reading
from sim2real.sim.contact.compliant_arm import CompliantArm

_HALF = math.sqrt(0.5)
FRANKA_HAND = np.array(
    [[_HALF, _HALF, 0, 0], [-_HALF, _HALF, 0, 0], [0, 0, 1, 0.1034], [0, 0, 0, 1]]
)
"""On the flange: the end effector's frame, which is also that of the wrench."""
RATED = np.array(fci.TORQUE)
# These are our choices.
HOLD_KP, HOLD_KD = 10 * RATED, 0.6 * RATED  # of its own controller, outside torque control
FIRST_COMMAND = 1000  # states that may pass before the first command of a Move
THRESHOLD = 20.0  # N or N·m, until a client sets its own
PUSHES, PAYLOAD = {"push": 1.25, "collision": 3.0}, 1.5  # times the profile's limit; kg
_MODES = {"user_stop": Mode.USER_STOPPED, "guiding": Mode.GUIDING, "locked": Mode.OTHER}


class Emulator(PacedEmulator):
    """It refuses motion generators, and every setting but the thresholds of its reflex."""

    _injection = FrankaInjection
    robot: CompliantArm

    def __init__(
        self,
        robot: CompliantArm,
        server: Server,
        injections: Iterable[Injection] = (),
        deadline: float = fci.PERIOD,
    ):
        """A command is in time for `deadline` real seconds after its state was sent."""
        super().__init__(robot, injections)
        assert robot.profile.hand
        assert robot.profile.compliance
        self._server, self._deadline, self._hand = server, deadline, robot.profile.hand
        self._limit = robot.profile.compliance.limit[0]
        self._frame = Flange(robot.profile).in_hand @ FRANKA_HAND
        self._to_frame = carrier(np.linalg.inv(self._frame))
        self._state = np.zeros((), wire.STATE)
        for name in ("F_T_EE", "F_T_NE", "EE_T_K", "NE_T_EE"):
            self._state[name] = (FRANKA_HAND if name[0] == "F" else np.eye(4)).T.ravel()
        self._move: int | None = None  # the number of the request that is in control
        self._punctual: deque[bool] = deque(maxlen=100)
        self._held, self._sent, self._missed = robot.joint_positions.copy(), -math.inf, 0
        self.counts.update(late_commands=0, most_late_in_a_row=0, reflexes=0)
        self.faults: set[str] = set()
        self.reflex: Error | None = None
        self.torque: Array = np.zeros(len(RATED))
        """The last that it took, without gravity."""
        self.thresholds: tuple[Array, Array] = np.full(7, THRESHOLD), np.full(6, THRESHOLD)
        """For a collision: of the joints, and of the hand."""

    @property
    def mode(self) -> Mode:
        imposed = (mode for fault, mode in _MODES.items() if fault in self.faults)
        own = Mode.IDLE if self._move is None else Mode.MOVE
        return next(imposed, own if self.reflex is None else Mode.REFLEX)

    def step(self) -> None:
        robot, server = self.robot, self._server
        before, self.faults = self.faults, self._faults()
        for request in server.requests():
            self._serve(*request)
        if "link_lost" in self.faults:
            server.drop()
        if self.mode is not Mode.MOVE:
            self._end(Move.EMERGENCY_ABORTED if self.mode is Mode.USER_STOPPED else Move.PREEMPTED)
        elif not server.streaming:
            self._trip(Error.COMMUNICATION_CONSTRAINTS_VIOLATION)
        else:
            self._take_command()
        held = HOLD_KP * (self._held - robot.joint_positions) - HOLD_KD * robot.joint_velocities
        robot.torques = self.torque if self._punctual else held
        if self.faults != before:
            lift = self._limit * sum(PUSHES.get(fault, 0) for fault in self.faults)
            lift -= GRAVITY * PAYLOAD * ("payload" in self.faults)
            robot.outside = np.array([0, 0, lift, 0, 0, 0])
        self._sense(robot.step())
        if "states_lost" not in self.faults:
            server.send(self._state.tobytes())
            self._sent = time.monotonic()

    def _serve(self, kind: int, number: int, body: bytes) -> None:
        reply, mode = bytes([wire.SUCCESS]), self.mode
        if kind == Request.CONNECT and len(body) == wire.HELLO.size:
            version, port = wire.HELLO.unpack(body)
            own = wire.PANDA_VERSION if "old_system" in self.faults else wire.VERSION
            reply = wire.WELCOME.pack(version != own, own)
            if version == own:
                self._server.stream_to(port)
        elif kind == Request.GET_ROBOT_MODEL:
            reply += wire.model(self._profile)
        elif kind == Request.MOVE:
            reply = bytes([self._begin(number, body)])
        elif kind == Request.STOP_MOVE and mode in (Mode.MOVE, Mode.IDLE):
            self._end(Move.PREEMPTED)
        elif kind == Request.AUTOMATIC_ERROR_RECOVERY and mode in (Mode.REFLEX, Mode.IDLE):
            self.reflex = None
        elif (kind, mode, len(body)) == (
            Request.SET_COLLISION_BEHAVIOR,
            Mode.IDLE,
            wire.THRESHOLDS.itemsize,
        ):
            given = np.frombuffer(body, wire.THRESHOLDS)[0]
            self.thresholds = given["joints"][3], given["hand"][3]
        else:
            reply = bytes([wire.NOT_POSSIBLE])
        self._server.reply(kind, number, reply)

    def _begin(self, number: int, body: bytes) -> Move:
        if self.mode is not Mode.IDLE:
            return Move.NOT_POSSIBLE
        if not body.startswith(wire.TORQUE_CONTROL):
            return Move.INVALID_ARGUMENT
        self._move, self._missed = number, 0
        self._state["reflex_reason"] = False
        self._commanded()
        return Move.STARTED

    def _end(self, status: Move) -> None:
        if self._move is not None:
            self._server.reply(Request.MOVE, self._move, bytes([status]))
            self._move, self._held = None, self.robot.joint_positions.copy()
            self.torque = np.zeros_like(self.torque)
            self._punctual.clear()

    def _trip(self, error: Error) -> None:
        self.reflex, self._state["reflex_reason"][error] = error, True
        self.counts["reflexes"] += 1
        self._end(Move.REFLEX_ABORTED)

    def _answer(self) -> np.void | None:
        """The command for the last state. It has its full time, even if this process is behind."""
        begun = self._punctual and "states_lost" not in self.faults
        due = self._sent + (self._deadline if begun else fci.PERIOD)
        while (data := self._server.command(due - time.monotonic())) is not None:
            if len(data) != wire.COMMAND.itemsize:
                self.counts["corrupt_commands"] += 1
                continue
            command: np.void = np.frombuffer(data, wire.COMMAND)[0]
            if command["message_id"] == self._state["message_id"]:
                unlucky = "lossy" in self.faults and not command["message_id"] % 3
                return None if unlucky or "commands_lost" in self.faults else command
        return None

    def _take_command(self) -> None:
        command, counts = self._answer(), self.counts
        self._missed = self._missed + 1 if command is None else 0
        if command is not None:
            counts["commands"] += 1
            self._punctual.append(True)
            if not np.abs(command["tau_J_d"] - self.torque).max() <= fci.TORQUE_RATE * fci.PERIOD:
                self._trip(Error.CONTROLLER_TORQUE_DISCONTINUITY)
            elif command["finished"]:
                self._end(Move.SUCCESS)
            else:
                self.torque = command["tau_J_d"]
        elif self._punctual:
            counts["late_commands"] += 1
            counts["most_late_in_a_row"] = max(counts["most_late_in_a_row"], self._missed)
            self._punctual.append(False)
        if self._missed >= (fci.MOST_LOST if self._punctual else FIRST_COMMAND):
            self._trip(Error.COMMUNICATION_CONSTRAINTS_VIOLATION)

    def _sense(self, reading: Reading) -> None:
        assert reading.wrench is not None
        q, dq, state = reading.joint_positions, reading.joint_velocities, self._state
        pose, jacobian = self._hand.motion(q)
        frame, exerted = pose @ self._frame, -reading.wrench
        external = (exerted.reshape(2, 3) @ pose[:3, :3].T).ravel() @ jacobian
        in_frame = self._to_frame @ exerted * ("singular" not in self.faults)
        in_base = (in_frame.reshape(2, 3) @ frame[:3, :3].T).ravel()
        if self._move is not None and (errors := self._violations(q, dq, external, in_base)):
            self._trip(errors[0])
        state["message_id"] += 1
        state["q"], state["dq"], state["O_T_EE"] = q, dq, frame.T.ravel()
        state["tau_J"], state["tau_J_d"] = reading.joint_efforts, self.torque
        state["K_F_ext_hat_K"], state["O_F_ext_hat_K"] = in_frame, in_base
        state["tau_ext_hat_filtered"], state["robot_mode"] = external, self.mode
        state["generator_and_controller"] = wire.HOLDING if self._move is None else wire.CONTROLLED
        state["errors"] = state["reflex_reason"] if self.reflex is not None else False
        state["control_command_success_rate"] = sum(self._punctual) / max(len(self._punctual), 1)

    def _violations(self, q: Array, dq: Array, external: Array, wrench: Array) -> list[Error]:
        allowed, (joints, hand) = self._profile.allowed, self.thresholds
        excesses = {
            Error.CARTESIAN_REFLEX: np.abs(wrench) > hand,
            Error.JOINT_REFLEX: np.abs(external) > joints,
            Error.JOINT_POSITION_LIMITS_VIOLATION: (q < allowed.lower) | (q > allowed.upper),
            Error.JOINT_VELOCITY_VIOLATION: np.abs(dq) > allowed.speed,
            Error.TAU_J_RANGE_VIOLATION: np.abs(self.torque) > RATED,
        }
        return [error for error, beyond in excesses.items() if np.count_nonzero(beyond)]
