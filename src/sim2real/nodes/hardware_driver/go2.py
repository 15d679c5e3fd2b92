"""The Go2's node. The motors have a thread of their own, which never waits for ROS's executor."""

import math
import sys
import time
from typing import Any

from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from sim2real.errors import Refusal
from sim2real.hardware.alarm import alarm_name
from sim2real.hardware.go2.codec import PERIOD
from sim2real.hardware.go2.driver import Go2
from sim2real.hardware.go2.link import Link
from sim2real.hardware.go2.remote import BUTTONS
from sim2real.hardware.go2.tempo import Tempo
from sim2real.nodes import messages, topics
from sim2real.nodes.hardware_driver.threaded import ThreadedDriver
from sim2real.nodes.stack_node import Status
from sim2real.robot.state import Reading
from sim2real.safety.monitor import Mode

DISCOVERY = 7.0  # s in which the robot, or an emulator that starts beside us, should appear
JOY_PERIOD = 0.02


class Go2Driver(ThreadedDriver):
    backend: Go2
    health_period = 0.2  # A change goes out at once.

    def __init__(self) -> None:
        super().__init__()
        self._hand_back: bool = self.setting("hand_back")
        self._joy = self.advertise(topics.REMOTE)
        self._buttons = {
            action: self.create_client(Trigger, f"policy/{action}")
            for action in ("stand", "start", "sit")
        }
        self._tempo, self._joy_due = Tempo(self.profile.state_period), -math.inf
        self._health: tuple[float, float | None] | None = None
        link = Link.to_robot(self.setting("interface", ""), DISCOVERY)
        self.backend = Go2(self.profile, self.limits, link, alarm=alarm_name(self.get_namespace()))
        try:
            self.backend.connect()
        except Refusal:
            self.backend.close()
            raise
        sys.setswitchinterval(PERIOD / 4)  # Python would let the executor keep the motors for 5 ms.
        self.motors.start()

    def status(self) -> Status:
        status, robot = super().status(), self.backend
        own = {"engaged": robot.engaged, **{f"wire/{k}": v for k, v in robot.counts.items()}}
        own["slow_computer"] = self._tempo.spared(self.now())
        return Status(status.level, status.message, status.values | own)

    def ask_to_stop(self) -> None:
        self._hand_back = False
        super().ask_to_stop()

    def mode_changed(self) -> None:
        # Someone may be about to reach for it, whatever has been reset since.
        if self.mode not in (Mode.DISARMED, Mode.ARMED):
            self._hand_back = False

    def housekeep(self) -> bool:
        while self.backend.presses:
            self._press(self.backend.presses.popleft())
        return super().housekeep()

    def close(self) -> None:
        # The built-in controller may stand up, which nobody expects of a robot that has faulted.
        calm = self.mode is Mode.DISARMED and self.motors.is_alive()
        self.backend.hand_back = self._hand_back and calm
        try:
            super().close()
        except Refusal as refusal:
            self.get_logger().warning(f"The robot was not handed back. {refusal}")

    def drive(self) -> None:
        robot, gate = self.backend, self.gate
        while self.running:
            if rest := self._tempo.rest(self.now()):
                time.sleep(rest)
            robot.wait()
            reading, now = robot.read(), self.now()
            if stopping := robot.stopping:
                gate.close()
            robot.write(gate.command(now))
            if stopping:
                self.report_hazards()
            if reading is not None and self._tempo.due(now):
                self._publish(reading, now)

    def _publish(self, reading: Reading, now: float) -> None:
        assert reading.motor_temperatures is not None
        if (health := (reading.motor_temperatures.max(), reading.battery)) != self._health:
            self._health, self._health_stamp = health, -math.inf  # News does not wait its turn.
        self.publish_reading(reading)
        remote = self.backend.remote
        if remote.heard is not None and now >= self._joy_due:
            self._joy_due = now + JOY_PERIOD - self.profile.state_period / 2
            joy = messages.stamped(Joy, reading.stamp)
            joy.axes = remote.axes
            joy.buttons = [remote.buttons >> bit & 1 for bit in range(len(BUTTONS))]
            self._joy.publish(joy)

    def _press(self, action: str) -> None:
        def tell(reply: Any) -> None:
            if not reply.result().success:
                self.get_logger().warning(f"The remote's {action}: {reply.result().message}")

        if self._buttons[action].service_is_ready():
            self._buttons[action].call_async(Trigger.Request()).add_done_callback(tell)
