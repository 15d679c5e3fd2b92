"""Hosts any driver's connection. The motors have a thread of their own, and never wait for ROS."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from sim2real.hardware.driver import Driver, Setup
from sim2real.nodes import messages, topics
from sim2real.nodes.backend_node import BackendNode
from sim2real.nodes.hardware_driver.locked_gate import LockedGate
from sim2real.nodes.motion_capture import MotionCapture
from sim2real.nodes.stack_node import Reply, Status
from sim2real.robot.state import Reading
from sim2real.safety.monitor import Mode


class HardwareNode(BackendNode):
    def __init__(self, driver: Driver):
        super().__init__("hardware_driver")
        self.gate = LockedGate(self.profile, self.limits)
        self._reporting = threading.Lock()
        self.running, self.arming, self._calm = True, False, True
        settings = {name: self.setting(name) for name in driver.parameters}
        settings |= {option.name: self.setting(option.name, "") for option in driver.options}
        self._capture = MotionCapture(self) if self.profile.rotors else None
        self._connection = driver.connect(Setup(self.profile, settings, self.get_namespace()), self)
        self.backend, self.health_period = self._connection.backend, self._connection.health_period
        if self._connection.has_remote:
            self._remote = self.advertise(topics.REMOTE)
            self._buttons = {
                action: self.create_client(Trigger, f"policy/{action}")
                for action in ("stand", "start", "sit")
            }
        self._motors = threading.Thread(target=self._connection.drive, name="motors", daemon=True)
        self._motors.start()

    def publish_reading(self, reading: Reading) -> None:
        super().publish_reading(
            replace(reading, fix=self._capture.newest) if self._capture else reading
        )

    def hasten_health(self) -> None:
        self._health_stamp = -math.inf

    def report_hazards(self) -> None:
        with self._reporting:
            super().report_hazards()

    def publish_remote(self, stamp: int, axes: Sequence[float], buttons: Sequence[int]) -> None:
        joy = messages.stamped(Joy, stamp)
        joy.axes, joy.buttons = axes, buttons
        self._remote.publish(joy)

    def warn(self, text: str) -> None:
        self.get_logger().warning(text)

    def answered(self, stamp: int) -> None:
        self._connection.answered()

    def status(self) -> Status:
        status = super().status()
        return replace(status, values=status.values | self._connection.values())

    def ask_to_stop(self) -> None:
        self._calm = False
        super().ask_to_stop()

    def mode_changed(self) -> None:
        # Someone may be about to reach for it, whatever has been reset since.
        self._calm &= self.mode in (Mode.DISARMED, Mode.ARMED)

    def housekeep(self) -> bool:
        if not self._motors.is_alive():  # Its traceback is out.
            self.exit_status = 1
            return True
        for action in self._connection.presses():
            self._press(action)
        return super().housekeep()

    def close(self) -> None:
        self._calm &= self.mode is Mode.DISARMED and self._motors.is_alive()
        self.running = False
        self._motors.join()
        super().close()

    def close_backend(self) -> None:
        self._connection.close(self._calm)

    def _engage(self, reply: Reply) -> None:
        self.arming = True
        try:
            super()._engage(reply)
        finally:
            self.arming = bool(self._engaging)

    def _finish_engaging(self, work: "Future[None]", reply: Reply) -> None:
        if not work.exception():
            self._connection.engaged()
        super()._finish_engaging(work, reply)
        self.arming = bool(self._engaging)

    def _press(self, action: str) -> None:
        def tell(reply: Any) -> None:
            if not reply.result().success:
                self.warn(f"The remote's {action}: {reply.result().message}")

        if self._buttons[action].service_is_ready():
            self._buttons[action].call_async(Trigger.Request()).add_done_callback(tell)
