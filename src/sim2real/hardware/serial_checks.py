"""What `doctor` asks of any serial port, and of the states that servos give through it."""

import contextlib
from collections.abc import Callable, Iterator

from sim2real.errors import Refusal
from sim2real.hardware.findings import Finding, judge_timing, ok, problem, warning
from sim2real.hardware.serial_port import Line, Port, Timing, Unplugged
from sim2real.robot.profile import Profile


def examine_port(
    path: str, line: Line, examine: Callable[[Port], Iterator[Finding]]
) -> Iterator[Finding]:
    try:
        port = Port(path, line)
    except Refusal as refusal:
        yield problem("port", str(refusal))
        return
    yield ok("port", f"{path} is open, at {line.speed}.")
    with contextlib.closing(port):
        try:
            yield from examine(port)
        except Unplugged:
            yield problem("port", f"{path} has gone. Check the USB cable.")


def judge_polls(
    poll: Callable[[], bool], profile: Profile, seconds: float, timing: Timing
) -> Iterator[Finding]:
    """`poll` asks for one state, and says whether all of it came."""
    clock, timeout = timing.clock, profile.keys.hazards.state_timeout
    began, arrivals, asked = clock(), [], 0
    while (now := clock()) < began + seconds:
        asked += 1
        if poll():
            arrivals.append(clock() - began)
        timing.sleep(max(0.0, now + 0.95 * profile.state_period - clock()))
    if lost := asked - len(arrivals):
        text = f"{lost} of {asked} states were corrupt or missing. Check the servos' cables."
        yield warning("servos", text)
    rate = profile.keys.state_rate
    yield from judge_timing("The servos' state", arrivals, clock() - began, rate, timeout)
