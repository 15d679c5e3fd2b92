"""What is wrong between this computer and a Go2. It listens and asks, and sends no command."""

import time
from collections.abc import Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.findings import Finding, Level, judge_timing, ok, problem, warning
from sim2real.hardware.go2.channels import COMMANDS, STATES
from sim2real.hardware.go2.codec import Codec
from sim2real.hardware.go2.link import Link, Reader, Writer
from sim2real.hardware.go2.remote import SILENCE
from sim2real.hardware.go2.states import States
from sim2real.hardware.go2.switcher import Switcher
from sim2real.hardware.go2.wire import Corrupt
from sim2real.robot.profile import Profile
from sim2real.robot.state import Reading
from sim2real.safety.hazards import Answer
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for
from sim2real.safety.watches import SLOW

SUBNET = "192.168.123."
DISCOVERY = 2.0  # s
SLOWEST = 400.0  # Hz; a Go2 sends at 500


def examine(profile: Profile, interface: str, seconds: float) -> Iterator[Finding]:
    codec = Codec(profile)
    try:
        link = Link.to_robot(interface, DISCOVERY)
    except Refusal as refusal:
        yield problem("interface", str(refusal))
        return
    try:
        yield _judge_interface(link)
        states, commands = link.reader(STATES, 64), link.reader(COMMANDS, 64)
        motors = link.writer(COMMANDS)  # It sends nothing, and shows who would listen.
        if not states.wait(DISCOVERY):
            yield _explain_silence(link)
            return
        yield from _judge_states(profile, States(codec, link.interface.loopback), states, seconds)
        yield from _judge_control(link, commands, motors)
    finally:
        link.close()


def _judge_interface(link: Link) -> Finding:
    own = link.interface
    text = f"{own.name} has the address {own.address}, and the DDS domain is {link.domain}."
    if own.loopback or (own.address.startswith(SUBNET) and link.domain == 0):
        return ok("interface", text)
    fix = f"A Go2 is on {SUBNET}0/24 and domain 0. Name the interface that is cabled to it."
    return warning("interface", f"{text} {fix}")


def _explain_silence(link: Link) -> Finding:
    name, kinds = link.interface.name, link.types_written(STATES)
    if strangers := kinds - {STATES.type_name}:
        message = (
            f"{STATES.topic} carries {', '.join(sorted(strangers))}, and not a Go2's "
            f"{STATES.type_name}. For another model of robot, use the ros2_control backend."
        )
    elif kinds:
        message = (
            f"Something on {name} offers {STATES.topic}, but no state arrives: its QoS or its "
            "fields differ from ours, or a firewall drops UDP. Allow all UDP on that interface."
        )
    elif link.interface.loopback:
        message = (
            f"No state arrives on {name}. Start `sim2real emulate go2`, or for a real robot, "
            "name the interface that is cabled to it."
        )
    else:
        message = (
            f"No state arrives on {name}. Check that this is the interface cabled to the robot, "
            "that the robot has booted, and that no firewall drops UDP."
        )
    return problem("state", message)


def _judge_states(
    profile: Profile, decoder: States, states: Reader, seconds: float
) -> Iterator[Finding]:
    arrivals, flaws, senders, record, remote = [], [], set(), None, False
    states.take()
    began = time.monotonic()
    while (left := began + seconds - time.monotonic()) > 0:
        states.wait(left)
        for packet in states.take():
            arrivals.append(time.monotonic() - began)
            senders.add(packet.sender)
            try:
                record = decoder.decode(packet)
                remote |= record["wireless_remote"].tobytes() != SILENCE
            except Corrupt as flaw:
                flaws.append(str(flaw))
    timeout = profile.keys.hazards.state_timeout
    slowest = SLOW * profile.keys.state_rate if decoder.simulated else SLOWEST
    yield from judge_timing(STATES.topic, arrivals, seconds, slowest, timeout)
    if len(senders) > 1:
        fix = "Leave one on this network."
        yield problem("state", f"{len(senders)} robots or emulators send. {fix}")
    if flaws:
        yield Finding(
            Level.WARNING if len(flaws) < len(arrivals) / 100 else Level.PROBLEM,
            "state",
            f"{len(flaws)} of {len(arrivals)} states are unreadable: {flaws[-1]}. "
            "If some are, change the cable; if all are, this firmware is not supported.",
        )
    if record is not None:
        yield from _judge_robot(profile, decoder.reading(record, 1))
        if remote:
            yield ok("remote", "The remote is heard.")
        elif decoder.simulated:
            yield ok("remote", "This is a simulator, which needs no remote.")
        else:
            fix = "Switch it on: its B button is the e-stop, and nothing arms without it."
            yield problem("remote", f"The remote is not heard. {fix}")


def _judge_robot(profile: Profile, reading: Reading) -> Iterator[Finding]:
    """By the safety monitor's own rules."""
    inputs = Monitor(profile, guard_for(profile, Limits.of(profile)), profile.state_period).inputs
    inputs.take_reading(reading, np.zeros(len(profile.joints)), 0.0)
    hazards = [hazard for hazard in inputs.hazards(0.0) if not hazard.name.startswith("stale")]
    for hazard in hazards:
        if hazard.answer is Answer.WARN:
            yield warning("robot", f"{hazard}. Keep the run short.")
        else:
            yield problem("robot", f"{hazard}. It cannot arm until that is gone.")
    if not hazards:
        battery = "not given" if reading.battery is None else f"at {reading.battery:.0%}"
        yield ok(
            "robot",
            f"It is upright, its battery is {battery}, and its hottest motor at "
            f"{inputs.heat.temperatures.max():.0f} °C.",
        )


def _judge_control(link: Link, commands: Reader, motors: Writer) -> Iterator[Finding]:
    commanders, mode = len({packet.sender for packet in commands.take()}), ""
    try:
        mode = Switcher(link).mode()
    except Refusal as refusal:
        yield problem("built-in", str(refusal))
    else:
        on = (
            f"The built-in controller '{mode}' is still on, and fights joint commands. "
            "Arming will lay the robot down and release it."
        )
        off = "The built-in controller is released."
        yield Finding(Level.WARNING if mode else Level.OK, "built-in", on if mode else off)
    if commanders > bool(mode):
        yield problem(
            "commands",
            f"A program sends commands on {COMMANDS.topic}. Stop it before you start the driver.",
        )
    elif not motors.listeners:
        yield problem(
            "commands",
            f"Nothing listens on {COMMANDS.topic}. Only the Go2 EDU takes joint commands.",
        )
    else:
        yield ok("commands", "The robot listens, and no other program commands it.")
