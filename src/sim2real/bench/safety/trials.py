"""Things that go wrong while the robot walks, each timed until it has its answer."""

import math
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from std_msgs.msg import Bool

from sim2real.bench.safety.rig import Rig
from sim2real.hardware.unitree.remote import LOST_AFTER
from sim2real.nodes import topics
from sim2real.robot.profile import Profile
from sim2real.safety.hazards import SAT_OUT, Answer

NODES = ("state_estimator", "policy", "safety_monitor", "hardware_driver")
DEATH_TARGET, ANSWER_TARGET = 0.1, 0.02  # s
BATTERY_LAG = 0.1  # s: a G1 tells its charge in a slow message of its own
LANDING_TARGET = 0.3  # m/s, for any answer but a stop
SPEED = 0.5  # m/s at which the robot walks when a process dies
GIVE_UP = 4.0  # s after the window's end


@dataclass(frozen=True)
class Trial:
    name: str
    cause: Callable[[Rig], float]  # returns the time at which its detection window began
    mend: Callable[[Rig], object] = lambda _: None
    window: float = 0.0
    answer: Answer = Answer.STOP
    target: float = ANSWER_TARGET  # s from the window's end
    walking: bool = True
    speed: float | None = 0.0  # m/s; None if it stands without the policy


@dataclass(frozen=True)
class Response:
    seconds: float  # from the window's end to the answer; infinite if none came
    said: str  # by the monitor
    stayed_safe: bool  # whether a stopped robot stayed damped after the cause had gone
    landing: float  # m/s: the base's fastest drop in the lower half of its way


def trials(profile: Profile) -> list[Trial]:
    keys = profile.keys.hazards
    deaths = [
        Trial(
            f"{number.name} {node}",
            partial(Rig.signal, name=node, number=number),
            partial(_revive, node, number),
            answer=Answer.LOWER,
            target=DEATH_TARGET,
            speed=SPEED,
        )
        for number, nodes in ((signal.SIGSTOP, NODES), (signal.SIGKILL, (*NODES, "nodes")))
        for node in nodes
    ]
    kill_guardian = partial(Rig.signal, name="guardian", number=signal.SIGKILL)
    deaths.append(
        Trial(
            "SIGKILL guardian", kill_guardian, answer=Answer.SIT, target=DEATH_TARGET, speed=SPEED
        )
    )
    every = [
        Trial("estop by topic", partial(_publish_estop, True), partial(_publish_estop, False)),
        *(
            Trial(f"estop past {node}", partial(_estop_past, node), partial(_release_past, node))
            for node in ("safety_monitor", "hardware_driver")
        ),
        Trial("estop by service", _call_estop),
        Trial("estop by remote", lambda rig: rig.inject("estop")),
        _injected("silence", keys.state_timeout, Answer.LOWER),
        _injected("bad_crc", keys.state_timeout, Answer.LOWER),
        _injected("frozen", keys.frozen_window),
        *map(_injected, ("nan", "tilt", "motor_overheated", "second_commander")),
        Trial("jam", _jam, lambda rig: rig.inject("jam", 0), keys.tracking.window, walking=False),
        Trial(
            "second_publisher", _publish_beside_monitor, _withdraw_publisher, answer=Answer.LOWER
        ),
        _injected("motor_hot", answer=Answer.SIT),
        _injected("battery_empty", answer=Answer.SIT),
        _injected("remote_lost", LOST_AFTER, Answer.SIT),
        _injected("motor_warm", answer=Answer.WARN),
        _injected("battery_low", answer=Answer.WARN),
        *deaths,
    ]
    if profile.lifecycle != "gantry":
        return every
    # Its joints move too little on the rope to show a jam. The policy node refuses to start.
    return [_for_a_biped(trial, keys.ride_out) for trial in every if trial.name != "jam"]


def _for_a_biped(trial: Trial, ride_out: float) -> Trial:
    """It keeps its last command for as long as another may come, and is then damped."""
    if trial.name in SAT_OUT:
        return replace(trial, answer=Answer.SIT)
    if trial.name.startswith("battery"):
        return replace(trial, target=trial.target + BATTERY_LAG)
    if trial.answer is not Answer.LOWER:
        return trial
    hopeless = trial.name in ("SIGKILL hardware_driver", "SIGKILL nodes")
    return replace(trial, answer=Answer.STOP, window=trial.window + ride_out * (not hopeless))


def run_trial(rig: Rig, trial: Trial, phase: float = 0.0) -> Response:
    """`phase` is a wait in seconds, so that repeats fall at different points of the cycles."""
    if not trial.walking:
        rig.arm()
    else:
        rig.ready(trial.speed, f"the trial '{trial.name}'")
    rig.pause(phase)
    rig.watch_base()
    began = trial.cause(rig)
    stopwatches: dict[Answer, Callable[[], float | None]] = {
        Answer.STOP: lambda: rig.damping_since,
        Answer.LOWER: lambda: rig.bracing_since,
        Answer.SIT: lambda: _now_if(rig.says("safety_monitor").startswith("sitting")),
        Answer.WARN: lambda: _now_if(trial.name in rig.monitor("hazards")),
    }
    rig.until(answered := stopwatches[trial.answer], trial.window + GIVE_UP)
    when = answered() or math.inf
    if trial.answer is not Answer.WARN:
        rig.until(lambda: rig.damping_since, 2 * rig.profile.sit_timeout)
    rig.pause(0.5)
    said, since = rig.monitor("fault") or rig.monitor("hazards"), rig.damping_since
    landing = rig.landing
    trial.mend(rig)
    rig.pause(0.7)
    stayed = trial.answer is Answer.WARN or (since is not None and rig.damping_since == since)
    return Response(when - began - trial.window, said or rig.monitor("fault"), stayed, landing)


def _now_if(happened: bool) -> float | None:
    return time.monotonic() if happened else None


def _injected(name: str, window: float = 0.0, answer: Answer = Answer.STOP) -> Trial:
    return Trial(
        name, lambda rig: rig.inject(name), lambda rig: rig.inject(name, 0), window, answer
    )


def _revive(node: str, number: int, rig: Rig) -> None:
    if number == signal.SIGSTOP:
        rig.signal(node, signal.SIGCONT)
    else:
        rig.restart(*(rig.launcher.processes if node == "nodes" else [node]))


def _estop_past(node: str, rig: Rig) -> float:
    """While that process hangs, and the robot is braced for it."""
    rig.signal(node, signal.SIGSTOP)
    rig.pause(0.2)
    return _publish_estop(True, rig)


def _release_past(node: str, rig: Rig) -> None:
    rig.signal(node, signal.SIGCONT)
    _publish_estop(False, rig)


def _publish_estop(pressed: bool, rig: Rig) -> float:
    now = time.monotonic()
    rig.estop.publish(Bool(data=pressed))
    return now


def _call_estop(rig: Rig) -> float:
    now = time.monotonic()
    rig.send("safety/estop")
    return now


def _publish_beside_monitor(rig: Rig) -> float:
    # A type's first publisher waits 8 ms for its libraries to load, and does not exist until then.
    rig.node.destroy_publisher(rig.node.create_publisher(topics.JOINT_COMMANDS.type, "_warm_up", 1))
    now = time.monotonic()
    rig.node.create_publisher(topics.JOINT_COMMANDS.type, topics.JOINT_COMMANDS.name, 1)
    return now


def _withdraw_publisher(rig: Rig) -> None:
    for publisher in list(rig.node.publishers):
        if publisher.topic_name.endswith(topics.JOINT_COMMANDS.name):
            rig.node.destroy_publisher(publisher)


def _jam(rig: Rig) -> float:
    """Stand up on motors that stay limp. The window opens once a target has travelled far."""
    rig.pause(2.0)
    rig.inject("jam")
    rig.insist("policy/stand")
    targets, deadline = [], time.monotonic() + 10.0
    while time.monotonic() < deadline:
        command = rig.emulator.command
        if command is not None and command.kp.all():
            targets.append(command.position)
            if np.ptp(targets, axis=0).max() > rig.profile.keys.hazards.tracking.travel:
                break
        time.sleep(0.002)
    return time.monotonic()
