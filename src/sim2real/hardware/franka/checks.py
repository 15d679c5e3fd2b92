"""What `doctor` asks of a Franka. It only listens: it sets nothing, and clears no reflex."""

import contextlib
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.findings import Finding, judge_timing, ok, problem, warning
from sim2real.hardware.franka import causes, fci
from sim2real.hardware.franka.channel import Sample
from sim2real.hardware.franka.controller import Controller
from sim2real.hardware.franka.driver import Franka
from sim2real.hardware.franka.fci import Mode
from sim2real.robot.contact.spring import sizes
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Reading
from sim2real.safety.force import LARGEST_BIAS, YIELDING
from sim2real.safety.limits import Limits

NO_PRIORITY = (
    "The torque loop has no real-time priority, so other programs can make the robot stop. Add "
    "'USER - rtprio 20' to /etc/security/limits.conf, or give a container SYS_NICE."
)
REAL_TIME_KERNEL = Path("/sys/kernel/realtime")
FEW, MANY = 0.01, 0.1  # shares of the states that are missed


def examine(profile: Profile, address: str, seconds: float) -> Iterator[Finding]:
    try:
        robot = Franka(profile, Limits.of(profile), address)
    except Refusal as refusal:
        yield problem("link", str(refusal))
        return
    readings: list[Reading] = []
    with contextlib.closing(robot):
        first, began = robot.sample, time.time_ns()
        while time.time_ns() - began < seconds * NANOSECONDS:
            robot.wait(profile.state_period)
            readings += filter(None, [robot.read()])
        lost, last = robot.hazards().get(causes.LINK_LOST), robot.sample
    assert first
    assert last
    if lost:
        yield problem("link", f"At {address}, {lost}.")
        return
    yield ok("link", f"A Franka answers at {address}.")
    yield judge_mode(last)
    keys, arrivals = profile.keys, [(each.stamp - began) / NANOSECONDS for each in readings]
    yield from judge_timing(
        "Its state", arrivals, seconds, keys.state_rate, keys.hazards.state_timeout
    )
    yield judge_loss(last.millis - first.millis, last.states - first.states, robot.longest_gap)
    if cause := robot.misshapen():
        yield problem("kinematics", cause)
    else:
        distance = 1000 * robot.mismatch()[0]
        yield ok("kinematics", f"Its flange is {distance:.1f} mm from where the profile has it.")
    yield judge_wrench(profile, np.array([each.wrench for each in readings]).mean(axis=0))
    yield from judge_computer(profile, last.real_time, fci.parse_address(address).is_loopback)


def judge_mode(sample: Sample) -> Finding:
    mode = Mode(sample.mode)
    if mode in causes.MODES:
        return problem("mode", f"It cannot be armed: {causes.MODES[mode].cause}.")
    if mode is Mode.REFLEX or sample.errors:
        return warning(
            "mode",
            f"It has stopped by a reflex ({', '.join(sample.errors) or 'of no known cause'}). "
            "Arming clears that, so first see that the arm is free.",
        )
    if mode is not Mode.IDLE:
        return problem("mode", "Something else is moving it. End that in Desk.")
    return ok("mode", "It is idle, and has no error.")


def judge_loss(sent: int, taken: int, gap: int) -> Finding:
    """Of the robot's states. `gap` is in ms."""
    share = 1 - taken / max(sent, 1)
    text = f"The loop missed {share:.1%} of {sent} states, and at most {max(gap - 1, 0)} in a row"
    fix = f"{text}. At {fci.MOST_LOST} the robot stops. {causes.BETTER_LINK}."
    if share > MANY or gap > fci.MOST_LOST:
        return problem("loss", fix)
    if share > FEW or gap > fci.MOST_LOST / 2:
        return warning("loss", fix)
    return ok("loss", f"{text}.")


def judge_wrench(profile: Profile, mean: Array) -> Finding:
    assert profile.compliance
    force, moment = felt = sizes(mean)
    text = f"At rest the hand feels {force:.1f} N and {moment:.2f} N·m"
    fix = "Free it, and enter the tool's weight in Desk."
    if not mean.any():
        return warning("wrench", f"The force limit is blind: {causes.BLIND.cause}.")
    if (felt > LARGEST_BIAS * np.array(profile.compliance.limit)).any():
        return problem("wrench", f"{text}, which bars arming. {fix}")
    if (felt > YIELDING * np.array(profile.compliance.pull)).any():
        return warning("wrench", f"{text}, so a stopped arm may drift. {fix}")
    return ok("wrench", f"{text}.")


def judge_computer(profile: Profile, real_time: bool, emulated: bool) -> Iterator[Finding]:
    if not real_time:
        yield warning("priority", NO_PRIORITY)
    elif not emulated and not REAL_TIME_KERNEL.exists():
        fix = "Franka asks for one: install a kernel with PREEMPT_RT."
        yield warning("priority", f"This is no real-time kernel, so the robot may stop. {fix}")
    else:
        yield ok("priority", "The torque loop has real-time priority.")
    q = profile.keys.poses.stand
    controller, zeros = Controller(profile, profile.allowed.torque, q, 0), np.zeros_like(q)
    times = timeit.repeat(lambda: controller.torque(q, zeros, zeros), number=1, repeat=200)
    usual = float(np.median(times))
    text = f"Its torques take {1e6 * usual:.0f} µs, of the {1e6 * fci.BUDGET:.0f} that there are."
    fix = "Set the processor's governor to performance, or use a faster computer."
    yield ok("speed", text) if usual <= fci.BUDGET else warning("speed", f"{text} {fix}")
