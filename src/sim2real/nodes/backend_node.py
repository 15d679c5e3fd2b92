"""The base of the simulator bridge and the hardware drivers."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import BatteryState

from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.estop import listen_for_estop
from sim2real.nodes.stack_node import (
    DIAGNOSTICS_PERIOD,
    ERROR,
    LINGER,
    OK,
    PATIENCE,
    WARN,
    Reply,
    StackNode,
    Status,
)
from sim2real.policy.gamepad import Gamepad
from sim2real.robot.backend import Backend
from sim2real.robot.state import NANOSECONDS, Reading
from sim2real.safety.gate import Gate

DISCOVERY_TIMEOUT = 60.0  # s
LANDING = 40.0  # s, by which any descent is over
BAG_TIMEOUT = 3.0  # s for which the backend outwaits the recorder


class BackendNode(StackNode):
    """A subclass sets `backend`, passes each state to `publish_reading`, and keeps writing
    `self.gate.command(self.now())` to the backend. Nothing else may reach the motors.
    """

    backend: Backend
    health_period = 0.01
    """Seconds: temperatures and the battery are published this often at most."""

    def __init__(self, name: str):
        super().__init__(name)
        self.gate = Gate(self.profile, self.limits)
        self._commands = messages.Commands(self.profile.joints)
        self._joints = messages.Rows(self.profile.joints)
        self._feet = messages.Rows(self.profile.feet)
        self._joint_states = self.advertise(topics.JOINT_STATES)
        self._imu = self.advertise(topics.IMU)
        self._foot_forces = self.advertise(topics.FOOT_FORCES)
        self._wrench = self.advertise(topics.WRENCH)
        self._temperatures = self.advertise(topics.MOTOR_TEMPERATURES)
        self._battery = self.advertise(topics.BATTERY_STATE)
        self._poses, self._fixed = self.advertise(topics.POSE), 0
        self._hazards = self.advertise(topics.BACKEND_HAZARDS)
        self.listen_fast(topics.JOINT_COMMANDS, cdr.JointReader(), self._on_command)
        self.listen(topics.DIAGNOSTICS, self._on_diagnostics, raw=True)
        listen_for_estop(self, Gamepad.load(self.setting("gamepad")), self._on_estop)
        self.serve_later(topics.ENGAGE_SERVICE, self._engage)
        self._engager = ThreadPoolExecutor(1)
        self._engaging: list[tuple[Future[None], Reply]] = []
        self._peers = set(self.setting("peers", []))
        self._awaited = set(self._peers)
        self._started = time.monotonic()
        self._reported: dict[str, str] | None = None
        self._health_stamp = self._reported_at = -math.inf
        self._released = False
        self._setup = {  # for a view that joins later
            "profile": self.profile.path,
            "terrain": self.setting("terrain", "flat"),
            "world": self.setting("world", ""),
            "world_start": self.setting("world_start", ""),
            "image_topic": self.setting("image_topic"),
        }
        self.states = 0

    def now(self) -> float:
        """Seconds, on the clock that times silence."""
        return time.monotonic()

    @property
    def publishing(self) -> bool:
        """False until the graph is discovered, and again once the robot is safe at shutdown."""
        waiting = self._awaited and time.monotonic() - self._started < DISCOVERY_TIMEOUT
        return not waiting and not self._released

    def publish_reading(self, reading: Reading) -> None:
        self.gate.observe(reading)
        if not self.publishing:
            return
        self.states += 1
        stamp = reading.stamp
        if abs(stamp - self._health_stamp) >= self.health_period * NANOSECONDS:
            self._publish_health(reading)
        if reading.fix and reading.fix.stamp != self._fixed:
            self._fixed = reading.fix.stamp
            self._poses.publish(messages.encode_fix(reading.fix, self.frames.odom))
        if reading.imu is not None:
            self._imu.publish(cdr.write_imu(reading.imu, stamp, self.frames.imu))
        if reading.foot_forces is not None and self.profile.feet:
            self._foot_forces.publish(self._feet.serialize(stamp, effort=reading.foot_forces))
        if reading.wrench is not None:
            self._wrench.publish(cdr.write_wrench(reading.wrench, stamp, self.frames.hand))
        # Last, because listeners take it as the sign that the rest of this state is out.
        self._joint_states.publish(
            self._joints.serialize(
                stamp,
                position=reading.joint_positions,
                velocity=reading.joint_velocities,
                effort=reading.joint_efforts,
            )
        )
        self.report_hazards()

    def report_hazards(self) -> None:
        """Tell the monitor of a change at once, and repeat it, so that no stray message stands."""
        hazards = self.backend.hazards() | self.gate.hazards(self.now())
        now = time.monotonic()
        if hazards != self._reported or now - self._reported_at >= DIAGNOSTICS_PERIOD:
            self._reported, self._reported_at = hazards, now
            self._hazards.publish(messages.encode_hazards(hazards))

    def answered(self, stamp: int) -> None:
        """Called once the gate has seen the monitor's answer to the state of that stamp."""

    def status(self) -> Status:
        values = {"states": self.states, "dropped_commands": self.gate.dropped} | self._setup
        if self._reported:
            return Status(ERROR, "; ".join(f"{k}: {v}" for k, v in self._reported.items()), values)
        if self._awaited:
            return Status(WARN, f"waiting for {', '.join(sorted(self._awaited))}", values)
        return Status(OK, "running", values)

    def housekeep(self) -> bool:
        self.report_hazards()
        while self._engaging and self._engaging[0][0].done():
            self._finish_engaging(*self._engaging.pop(0))
        return super().housekeep()

    def ask_to_stop(self) -> None:
        self.gate.halt(self.now())
        super().ask_to_stop()

    def may_exit(self, safe_for: float) -> bool:
        if self.profile.rotors:  # Its monitor may have gone while it was in the air.
            self.gate.halt(self.now())
        # A dry run's time may have stopped.
        if self.gate.lowering and safe_for < (PATIENCE if self.simulated else LANDING):
            return False
        self.gate.close()
        self._released = True
        recording = "recorder" in self._peers and self.count_subscribers(topics.CLOCK.name) > 0
        return not self._engaging and safe_for >= (BAG_TIMEOUT if recording else LINGER)

    def close(self) -> None:
        self._engager.shutdown()
        self.close_backend()

    def close_backend(self) -> None:
        self.backend.close()

    def _engage(self, reply: Reply) -> None:
        if self.leaving:
            raise Refusal("The backend is shutting down.")
        # Taking over from a built-in controller lasts seconds, and states must keep flowing.
        self._engaging.append((self._engager.submit(self.backend.engage), reply))

    def _finish_engaging(self, work: "Future[None]", reply: Reply) -> None:
        try:
            work.result()
        except Refusal as refusal:
            reply(False, str(refusal))
            return
        if self.leaving:
            reply(False, "The backend is shutting down.")
        else:
            reply(True, self.gate.open(self.now()))

    def _on_command(self, message: cdr.Joints) -> None:
        try:
            command = self._commands.decode(message)
        except messages.Malformed:
            self.gate.dropped += 1
            return
        self.gate.offer(command, message.frame, message.stamp, self.now())
        self.answered(message.stamp)

    def _on_estop(self, cause: str) -> None:
        """The monitor hears it too, but may be the very process that has paused."""
        self.gate.estop(cause, self.now())
        self.report_hazards()

    def _on_diagnostics(self, data: bytes) -> None:
        if not self._awaited:
            return
        message = deserialize_message(data, DiagnosticArray)
        self._awaited -= {
            status.name for status in message.status if not status.message.startswith("discovering")
        }

    def _publish_health(self, reading: Reading) -> None:
        self._health_stamp = stamp = reading.stamp
        if reading.motor_temperatures is not None:
            message = self._joints.serialize(stamp, effort=reading.motor_temperatures)
            self._temperatures.publish(message)
        if reading.battery is not None:
            battery = messages.stamped(BatteryState, stamp)
            for unmeasured in ("voltage", "temperature", "current", "charge", "capacity"):
                setattr(battery, unmeasured, math.nan)
            battery.percentage, battery.present = float(reading.battery), True
            self._battery.publish(battery)
