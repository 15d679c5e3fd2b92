"""The only publisher of `joint_commands`. The decisions are in sim2real.safety."""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String
from std_srvs.srv import Trigger

from sim2real.errors import NotReady, Refusal
from sim2real.hardware.alarm import Alarm, alarm_name
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.camera import FrameReport
from sim2real.nodes.estop import Holders, listen_for_estop
from sim2real.nodes.reading_listener import ReadingListener
from sim2real.nodes.runtime import spin
from sim2real.nodes.safety_monitor.clocks import SimulatedClock, SteadyClock
from sim2real.nodes.safety_monitor.heat_record import HeatRecord
from sim2real.nodes.stack_node import ERROR, OK, WARN, Reply, StackNode, Status
from sim2real.policy.decimation import Cadence
from sim2real.policy.gamepad import Gamepad
from sim2real.policy.phase import Phase
from sim2real.robot.state import NANOSECONDS, Reading
from sim2real.runtime.wiring import hand_in
from sim2real.safety.hazards import Answer, Hazard
from sim2real.safety.limits import Allowance
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for
from sim2real.safety.summary import summary as summarize

CHECK_PERIOD = 0.01  # s between looks for silence
ENGAGE_TIMEOUT = 120.0  # s: a Go2 may be asked three times to let go, and is slow to answer
SIT_REPEAT = 0.25  # s: asking again overrules a policy/stand that came in between
MOVING = {phase.value for phase in Phase} - {Phase.PASSIVE.value}


class _Arming(NamedTuple):
    reply: Reply
    token: Any  # the backend's future answer
    deadline: float
    begin: Callable[[float], None]  # the monitor's `arm` or `recover`


class SafetyMonitor(StackNode):
    def __init__(self) -> None:
        super().__init__("safety_monitor")
        self._allowances = self._read_allowances()
        period = self._allowances[0].period
        needs_images: bool = self.setting("needs_images", False)
        cameras = self.setting("cameras", [""]) if needs_images else ()
        self._monitor = Monitor(self.profile, guard_for(self.profile, self.limits), period, cameras)
        self._time = SimulatedClock() if self.simulated else SteadyClock()
        self._commands = messages.Commands(self.profile.joints)
        self._asked = messages.Commands(self.profile.joints, len(self._allowances))
        self._token = ""
        self._can_recover: bool = self.setting("can_recover", False)
        self._excites: bool = self.setting("excites", False)
        self._cadence = Cadence(period, self.profile.state_period)
        self._command_stamp: int | None = None
        self._phase = ""
        self._holding = False
        self._announced: tuple[Mode, bool, list[str]] | None = None
        self._asked_to_sit = 0.0
        self._arming: _Arming | None = None
        self._alarm = Alarm(alarm_name(self.get_namespace()))
        self._heat = None if self.simulated else HeatRecord(self.profile, self.get_namespace())
        if self._heat:
            self._monitor.inputs.heat.temperatures = self._heat.recall(time.time())

        self._output = self.advertise(topics.JOINT_COMMANDS)
        self._mode = self.advertise(topics.SAFETY_MODE)
        ReadingListener(self, self._on_reading, self._on_malformed_state, health=True, wrench=True)
        self.listen_fast(topics.POLICY_COMMAND, cdr.JointReader(), self._on_command)
        self.listen(topics.BACKEND_HAZARDS, partial(self._on_hazards, "backend"))
        self.listen(topics.POLICY_HAZARDS, partial(self._on_hazards, "policy"))
        if needs_images:
            self.listen(topics.CAMERA_STATUS, self._on_frame)
        listen_for_estop(self, Gamepad.load(self.setting("gamepad")), self._on_estop)
        self._holders = Holders(self)
        single = topics.JOINT_COMMANDS, topics.JOINT_STATES, topics.IMU
        self._single = [self.resolve_topic_name(topic.name) for topic in single]
        self._engage = self.create_client(Trigger, topics.ENGAGE_SERVICE)
        self._policy_sit = self.create_client(Trigger, "policy/sit")
        self.serve_later("safety/arm", self._arm)
        self.serve_later("safety/recover", self._recover)
        self.serve("safety/stop", self.ask_to_stop)
        self.serve("safety/sit", self.ask_to_sit)
        self.serve("safety/estop", self._estop_by_service)
        self.serve("safety/reset", self._reset)
        self.create_timer(CHECK_PERIOD, self._check)
        self._announce()

    def ask_to_sit(self) -> None:
        self._abandon_arming()
        self._monitor.sit(self._time.now())
        self._announce()

    def ask_to_stop(self) -> None:
        self._abandon_arming()
        self._monitor.halt(self._time.now())
        self._announce()

    def close(self) -> None:
        if self._heat:
            self._heat.close(self._monitor.inputs.heat.temperatures)
        self._holders.close()
        self._alarm.close()

    def status(self) -> Status:
        monitor = self._monitor
        values = summarize(monitor)
        present = values["hazards"]
        if monitor.mode is Mode.FAULT:
            return Status(ERROR, f"fault: {monitor.fault}", values)
        if monitor.mode is Mode.LOWERING:
            return Status(
                ERROR,
                f"lowering: {monitor.fault or 'it was stopped, or did not sit in time'}",
                values,
            )
        text = "sitting down" if monitor.sitting else monitor.mode.value
        return Status(WARN, f"{text}: {present}", values) if present else Status(OK, text, values)

    def _read_allowances(self) -> list[Allowance]:
        periods = self.setting("policy_period", [0.02])
        torques = self.setting("policy_torque_limit", [math.inf] * len(periods))
        if len(torques) % len(periods):
            raise Refusal("Give policy_torque_limit equally many values for each policy_period.")
        return [
            Allowance(period, self.limits.tightened(torque=torque).torque)
            for period, torque in zip(periods, np.reshape(torques, (len(periods), -1)), strict=True)
        ]

    def _on_reading(self, reading: Reading) -> None:
        if self._holding:
            self._answer()
        self._monitor.observe(reading, self._time.advance(reading.stamp))
        # Where a policy step is due, its command is this state's answer, and not the next one's.
        answered = self._cadence.last == self._command_stamp is not None
        due = self._cadence.due(reading.stamp) and answered
        self._holding = True
        if not due:
            self._answer()
        self._announce()

    def _on_command(self, message: cdr.Joints) -> None:
        stamp, now = message.stamp, self._time.now()
        try:
            command = self._asked.decode(message)
            own = self._allowances[self._asked.policy_of(message)]
        except messages.Malformed as error:
            self._monitor.note(Hazard("malformed_command", str(error)), now)
        else:
            self._command_stamp, self._phase = stamp, message.frame
            self._cadence.last, self._cadence.period = stamp, own.period
            hand_in(self._monitor, command, stamp, self._phase, now, self._excites, own)
        if self._holding:
            self._answer()
        self._announce()

    def _answer(self) -> None:
        self._holding = False
        stamp = self._monitor.inputs.stamp
        self._output.publish(self._commands.serialize(self._monitor.answer(), stamp, self._token))

    def _announce(self) -> None:
        """Act on any change of mode or of hazards, the motors first."""
        monitor = self._monitor
        summary = monitor.mode, monitor.sitting, [hazard.name for hazard in monitor.hazards]
        if summary == self._announced:
            return
        before, self._announced = self._announced and self._announced[0], summary
        if before and before.moving and not monitor.mode.moving:
            self._answer()
            self._alarm.ring()
        if "estop" in summary[2]:  # A recovery may be waiting in a fault, where no mode changes.
            self._abandon_arming("An e-stop came while arming.")
        self.diagnose()
        if before is not monitor.mode:
            self._mode.publish(String(data=monitor.mode.value))
            if monitor.mode is Mode.FAULT:
                self.get_logger().error(f"FAULT, {monitor.fault}. The safe state is on.")
                # Or a reset during a slow hand-over would let an arming from before it through.
                self._abandon_arming(f"A fault came while arming ({monitor.fault}).")

    def _rivals(self) -> dict[str, str]:
        for name in self._single:
            # `count_publishers` would validate the name each time, at seven times the cost.
            if self.handle.get_count_publishers(name) > 1:
                return {"second_publisher": f"more than one node publishes {name}"}
        return {}

    def _look_around(self) -> None:
        held = self._holders.cause()
        found = ({"estop": held} if held else {}) | self._rivals()
        self._monitor.report("graph", found, self._time.now())

    def _check(self) -> None:
        self._look_around()
        if self._heat:
            self._heat.keep(self._monitor.inputs.heat.temperatures)
        self._announce()
        wall = time.monotonic()
        if self._monitor.sitting and wall - self._asked_to_sit > SIT_REPEAT:
            self._asked_to_sit = wall
            self._policy_sit.call_async(Trigger.Request())
        if self._arming and self._arming.token.done():
            self._finish_arming(self._arming)
        elif self._arming and wall > self._arming.deadline:
            self._abandon_arming("The backend did not hand over the motors. See its diagnostics.")

    def _on_malformed_state(self, cause: str) -> None:
        if self._rivals():  # Such as a joint_state_publisher's, while the robot's own still come.
            self._look_around()
        else:
            self._monitor.note(Hazard("malformed_state", cause), self._time.now())
        self._announce()

    def _on_frame(self, message: DiagnosticArray) -> None:
        report, now = FrameReport.decode(message), self._time.now()
        if report.flaw:
            cause = (
                f"of the {report.camera} camera, {report.flaw}" if report.camera else report.flaw
            )
            self._monitor.note(Hazard("unreadable_image", cause), now)
        elif self.simulated:
            self._monitor.see_image(messages.stamp_of(message), now, report.camera)
        elif self._cadence.last is not None:  # States and frames may be on different clocks.
            taken = self._monitor.inputs.stamp - round(report.age * NANOSECONDS)
            self._monitor.see_image(taken, now, report.camera)
        self._announce()

    def _on_hazards(self, source: str, message: DiagnosticArray) -> None:
        causes = {status.name: status.message for status in message.status}
        self._monitor.report(source, causes, self._time.now())
        # It came in the command's place, unless the policy is still to bring the robot to rest.
        withheld = any(Hazard(*each).answer > Answer.SIT for each in causes.items())
        if withheld and source == "policy" and self._holding:
            self._answer()
        self._announce()

    def _on_estop(self, cause: str) -> None:
        self._monitor.note(Hazard("estop", cause), self._time.now())
        self._announce()

    def _estop_by_service(self) -> None:
        self._monitor.report("service", {"estop": "safety/estop was called"}, self._time.now())
        self._announce()
        self._monitor.report("service", {}, self._time.now())
        self._announce()

    def _reset(self) -> None:
        self._abandon_arming()
        self._look_around()
        self._monitor.reset(self._time.now())
        self._announce()

    def _arm(self, reply: Reply) -> None:
        self._monitor.require_armable(self._time.now())
        self._take_motors(reply, self._monitor.arm)

    def _recover(self, reply: Reply) -> None:
        if not self._can_recover:
            raise Refusal(
                "No recovery policy is loaded. Start again with recovery:=POLICY or --recovery "
                f"POLICY, such as {self.profile.name}_recover."
            )
        self._monitor.require_recoverable(self._time.now())
        self._take_motors(reply, self._monitor.recover)

    def _take_motors(self, reply: Reply, begin: Callable[[float], None]) -> None:
        if self.leaving or self._arming:
            raise Refusal("The monitor is shutting down, or is arming already.")
        if self._phase in MOVING:  # It has not yet heard that the robot was stopped.
            raise NotReady(f"Cannot arm until the policy node is passive. It is {self._phase}.")
        if not self._engage.service_is_ready():
            raise NotReady("No backend is running. Start the simulator or the driver.")
        token = self._engage.call_async(Trigger.Request())
        self._arming = _Arming(reply, token, time.monotonic() + ENGAGE_TIMEOUT, begin)

    def _finish_arming(self, arming: _Arming) -> None:
        self._arming, answer = None, arming.token.result()
        try:
            if not answer.success:
                raise Refusal(answer.message)
            arming.begin(self._time.now())  # It looks for hazards again: time has passed.
        except Refusal as refusal:
            arming.reply(False, str(refusal))
            return
        self._token = answer.message
        self._announce()
        arming.reply(True, "")

    def _abandon_arming(self, why: str = "Arming was called off.") -> None:
        if self._arming:
            self._engage.remove_pending_request(self._arming.token)
            self._arming.reply(False, why)
            self._arming = None


def main() -> int:
    return spin(SafetyMonitor, "control")


if __name__ == "__main__":
    sys.exit(main())
