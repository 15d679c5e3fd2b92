"""The process that holds the robot's connection, and answers each of its states with torques.

pylibfranka keeps Python's lock while it waits, so nothing else could run beside it. Whenever this
process ends or pauses, the robot stops by itself.
"""

import gc
import json
import os
import signal
import socket
import sys
import time
import traceback
from collections import deque
from typing import Any

import numpy as np
import pylibfranka as franka

from sim2real.hardware import priority
from sim2real.hardware.franka import causes, fci, fit
from sim2real.hardware.franka.channel import (
    ENGAGED,
    REFUSED,
    Brief,
    Channel,
    Notice,
    Order,
    Sample,
    Verb,
)
from sim2real.hardware.franka.confinement import hear_only
from sim2real.hardware.franka.controller import Controller
from sim2real.hardware.franka.fci import Mode
from sim2real.robot.profile import Profile

PATIENCE = 10  # s. libfranka waits for a reply for ever, and spins if the other side has closed.
_ERRORS = [name for name, member in vars(franka.Errors).items() if isinstance(member, property)]


def _words(error: Exception) -> str:
    return str(error).partition("\n")[0].removeprefix("libfranka: ").strip(" .!")


def _errors(state: Any) -> list[str]:
    reflex = state.robot_mode == franka.RobotMode.Reflex
    sets = [state.current_errors, *[state.last_motion_errors] * reflex]
    return sorted({name for each in sets if each for name in _ERRORS if getattr(each, name)})


class Loop:
    def __init__(self, robot: Any, profile: Profile, brief: Brief, channel: Channel):
        self._robot, self._profile, self._channel = robot, profile, channel
        self._allowed = np.array(brief.allowed)
        self._control: Any = None  # libfranka's, which outlives an abort until the next arming
        self._controller: Controller | None = None
        self._notices: deque[Notice] = deque()
        self._asked = False
        self._millis = self._states = self._gap = self._slot = 0
        # In place of libfranka's choice, which is above the network's own interrupts.
        self._real_time = priority.raise_priority(priority.GUARDIAN)

    def run(self) -> None:
        """Until the driver has gone and the arm has been let go."""
        while self._controller or not self._channel.ended:
            try:
                state = self._answer() if self._controller else self._robot.read_once()
            except franka.ControlException as error:
                state = self._aborted(error)
            millis = round(1000 * state.time.to_sec())
            if self._states:
                self._gap = max(self._gap, millis - self._millis)
            self._millis, self._states = millis, self._states + 1
            self._listen(state, millis / 1000)
            slot = int(millis / 1000 / self._profile.state_period + 1e-6)
            if slot != self._slot:
                self._slot = slot
                self._report(state)
            if self._asked and not (self._controller and self._controller.yielding):
                self._asked = False
                self._notices.append(self._engage(state))

    def _answer(self) -> Any:
        assert self._controller
        state, _ = self._control.readOnce()
        q, dq, last = np.array([state.q, state.dq, state.tau_J_d])
        command = franka.Torques(self._controller.torque(q, dq, last).tolist())
        command.motion_finished = done = self._controller.done(dq, state.time.to_sec())
        self._control.writeOnce(command)
        if done:
            self._control = self._controller = None
        return state

    def _aborted(self, error: Exception) -> Any:
        self._controller, state = None, self._robot.read_once()
        mode = Mode(state.robot_mode.value)
        self._notices.append(causes.of_abort(mode, _errors(state), _words(error)))
        if self._asked:  # Whoever asked did not know of this, so it is not theirs to clear.
            self._asked = False
            self._notices.append(Notice(REFUSED, "The robot stopped meanwhile. Arm it again."))
        return state

    def _listen(self, state: Any, now: float) -> None:
        controller, newest = self._controller, None
        for order in self._channel.take():
            assert isinstance(order, Order)
            self._asked |= order.verb == Verb.ENGAGE
            newest = order if order.verb in (Verb.FOLLOW, Verb.DAMP) else newest
            if controller:
                controller.hear(now)
        self._asked &= not self._channel.ended
        if not controller:
            return
        if forsaken := controller.forsaken(now):
            self._notices.append(causes.STALLED)
        if forsaken or self._channel.ended:
            controller.let_go(np.array(state.q), now)
        elif newest and newest.verb == Verb.FOLLOW:
            controller.follow(np.array(newest.target), np.array(newest.limit))
        elif newest:
            controller.damp()

    def _report(self, state: Any) -> None:
        signal.alarm(PATIENCE)
        own = time.time_ns(), self._millis, self._states, self._gap, self._real_time
        status = state.robot_mode.value, _errors(state), state.control_command_success_rate
        joints = state.q, state.dq, state.tau_J
        hand = state.K_F_ext_hat_K, state.O_T_EE, state.F_T_EE, state.EE_T_K
        self._channel.send(Sample(*own, *status, *joints, *hand))
        self._gap = 0
        while self._notices and self._channel.send(self._notices[0]):
            self._notices.popleft()
        if self._controller:
            self._controller.tend(np.array(state.q))

    def _engage(self, state: Any) -> Notice:
        if self._controller:
            return Notice(ENGAGED)
        robot, profile = self._robot, self._profile
        contact, collision = fit.thresholds(profile, 1), fit.thresholds(profile, fit.BACKSTOP)
        gc.collect()
        try:
            if self._control:
                # Its destructor would ask the robot to stop, and end this process at a refusal.
                finished = franka.Torques([0.0] * len(fci.TORQUE))
                finished.motion_finished = True
                self._control.writeOnce(finished)
                self._control = None
            if state.robot_mode == franka.RobotMode.Reflex:
                robot.automatic_error_recovery()
            robot.set_collision_behavior(
                contact.joints, collision.joints, contact.hand, collision.hand
            )
            state = robot.read_once()
            controller = Controller(profile, self._allowed, np.array(state.q), state.time.to_sec())
            self._control = robot.start_torque_control()
            controller.hear(robot.read_once().time.to_sec())  # Starting may have taken a while.
        except (franka.CommandException, franka.ControlException) as error:
            return Notice(REFUSED, f"The robot refuses control ({_words(error)}). See Desk.")
        self._controller = controller
        return Notice(ENGAGED)


def _connect(address: str) -> Any:
    """The robot, or else why there is none."""
    try:
        return franka.Robot(address, franka.RealtimeConfig.kIgnore)
    except franka.NetworkException as error:
        return Notice(
            REFUSED,
            f"No Franka answers at {address} ({_words(error)}). Check the cable to the control "
            "box, activate FCI in Desk, let its UDP through the firewall, and end any other "
            "program that is connected to it.",
        )
    except (franka.FrankaException, RuntimeError) as error:
        words = _words(error).partition(". Please")[0]
        return Notice(
            REFUSED, f"The robot at {address} speaks another protocol: {words}. {fci.SERVES}"
        )


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # It lets go of the arm once the driver has ended.
    channel, brief = Channel(socket.socket(fileno=int(sys.argv[1]))), Brief(*json.load(sys.stdin))
    profile = Profile.parse(*brief.profile)
    gc.freeze()
    gc.disable()
    signal.alarm(PATIENCE)
    if isinstance(robot := _connect(brief.address), Notice):
        channel.send(robot)
        return
    hear_only(brief.address)
    loop, status = Loop(robot, profile, brief, channel), 1
    try:
        loop.run()
        status = 0
    except (franka.NetworkException, franka.FrankaException) as error:
        channel.send(causes.of_loss(_words(error)))
    except Exception:
        traceback.print_exc()
    os._exit(status)  # libfranka's destructors would speak to a robot that may have gone.


if __name__ == "__main__":
    main()
