"""What is wrong between this computer and the robot. It listens and asks, and sends no command."""

import time
from collections.abc import Iterator

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.findings import Finding, Level, judge_timing, ok, problem, warning
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.codec import Codec, WrongRobot
from sim2real.hardware.unitree.link import Link, Reader, Writer
from sim2real.hardware.unitree.remote import SILENCE
from sim2real.hardware.unitree.states import Battery, States
from sim2real.hardware.unitree.switcher import Switcher
from sim2real.hardware.unitree.wire import Corrupt
from sim2real.robot.profile import Profile
from sim2real.robot.state import Reading
from sim2real.safety.hazards import Answer
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for
from sim2real.safety.watches import SLOW

SUBNET = "192.168.123."
DISCOVERY = 2.0  # s
SLOWEST = 400.0  # Hz; a robot sends at 500


def examine(codec: Codec, interface: str, seconds: float) -> Iterator[Finding]:
    try:
        link = Link.to_robot(codec, interface, DISCOVERY)
    except Refusal as refusal:
        yield problem("interface", str(refusal))
        return
    try:
        yield _judge_interface(link)
        orders = channels.commands(codec)
        states, commands = link.reader(channels.states(codec), 64), link.reader(orders, 64)
        motors = link.writer(orders)  # It sends nothing, and shows who would listen.
        if not states.wait(DISCOVERY):
            yield _explain_silence(codec, link)
            return
        yield from _judge_states(codec, link, states, seconds)
        yield from _judge_control(codec, link, commands, motors)
    finally:
        link.close()


def _judge_interface(link: Link) -> Finding:
    own = link.interface
    text = f"{own.name} has the address {own.address}, and the DDS domain is {link.domain}."
    if own.loopback or (own.address.startswith(SUBNET) and link.domain == 0):
        return ok("interface", text)
    fix = f"The robot is on {SUBNET}0/24 and domain 0. Name the interface that is cabled to it."
    return warning("interface", f"{text} {fix}")


def _explain_silence(codec: Codec, link: Link) -> Finding:
    own = channels.states(codec)
    name, kinds = link.interface.name, link.types_written(own)
    if strangers := kinds - {own.type_name}:
        message = (
            f"{own.topic} carries {', '.join(sorted(strangers))}, and not a {codec.label}'s "
            f"{own.type_name}. A Go2's backend is go2, a G1's is g1, and other robots use "
            "ros2_control."
        )
    elif kinds:
        message = (
            f"Something on {name} offers {own.topic}, but no state arrives: its QoS or its "
            "fields differ from ours, or a firewall drops UDP. Allow all UDP on that interface."
        )
    elif link.interface.loopback:
        message = (
            f"No state arrives on {name}. Start `sim2real emulate {codec.name}`, or for a real "
            "robot, name the interface that is cabled to it."
        )
    else:
        message = (
            f"No state arrives on {name}. Check that this is the interface cabled to the robot, "
            "that the robot has booted, and that no firewall drops UDP."
        )
    return problem("state", message)


def _judge_states(codec: Codec, link: Link, states: Reader, seconds: float) -> Iterator[Finding]:
    profile, battery = codec.profile, Battery(codec, link)
    decoder = States(codec, link.interface.loopback)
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
            except WrongRobot as wrong:
                yield problem("robot", str(wrong))
                return
            except Corrupt as flaw:
                flaws.append(str(flaw))
    timeout = profile.keys.hazards.state_timeout
    slowest = SLOW * profile.keys.state_rate if decoder.simulated else SLOWEST
    yield from judge_timing(channels.states(codec).topic, arrivals, seconds, slowest, timeout)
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
        yield from _judge_robot(profile, battery.added(decoder.reading(record, 1), 0.0))
        yield from (warning("robot", remark) for remark in codec.remarks(record))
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


def _judge_control(codec: Codec, link: Link, commands: Reader, motors: Writer) -> Iterator[Finding]:
    commanders, mode = len({packet.sender for packet in commands.take()}), ""
    try:
        mode = Switcher(link).mode()
    except Refusal as refusal:
        yield problem("built-in", str(refusal))
    else:
        on = (
            f"The built-in controller '{mode}' is still on, and fights joint commands. "
            + codec.before_release
        )
        off = "The built-in controller is released."
        yield Finding(Level.WARNING if mode else Level.OK, "built-in", on if mode else off)
    topic = channels.commands(codec).topic
    if commanders > bool(mode):
        yield problem(
            "commands",
            f"A program sends commands on {topic}. Stop it before you start the driver.",
        )
    elif not motors.listeners:
        yield problem(
            "commands",
            f"Nothing listens on {topic}. Only an EDU model takes joint commands.",
        )
    else:
        yield ok("commands", "The robot listens, and no other program commands it.")
