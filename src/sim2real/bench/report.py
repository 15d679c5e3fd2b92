"""The time and memory that `sim2real report` takes for a long bag.

A short bag is repeated, with its stamps moved on, into a temporary one. An hour takes 1 GB of disk.
"""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--minutes", type=float, default=60.0, help="the bag's length (default: 60)")
    add("--bag", type=Path, help="one of our own bags (default: a simulated standard course)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if not 0 < args.minutes <= 600:
        raise Refusal(f"--minutes is {args.minutes:g}. Choose a length above 0 and up to 600.")
    with reporting(args.json) as report, tempfile.TemporaryDirectory() as scratch:
        short, long = args.bag or _walk(Path(scratch, "short")), Path(scratch, "long")
        print(f"Writing {args.minutes:g} minutes of bag.", flush=True)
        messages = _repeat(short, long, args.minutes * 60)
        command = ["-m", "sim2real", "report", str(long), "-o", str(Path(scratch, "report.html"))]
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, *command]) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise Refusal("The report failed. Its own message is above.")
        figures = {
            "messages": messages,
            "bag_megabytes": sum(file.stat().st_size for file in long.iterdir()) / 1e6,
            "seconds": time.perf_counter() - began,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_megabytes": usage.ru_maxrss * 1024 / 1e6,
        }
        print(
            "{messages} messages in {bag_megabytes:.0f} MB took {seconds:.1f} s "
            "({cpu_seconds:.1f} s of CPU) and {peak_megabytes:.0f} MB of memory.".format(**figures)
        )
        report({"minutes": args.minutes, **figures})
    return 0


def _walk(folder: Path) -> Path:
    from sim2real.evaluate.recording import record
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile
    from sim2real.runtime.loop import ControlLoop
    from sim2real.sim import parameters
    from sim2real.sim.engine import find_engine
    from sim2real.sim.simulated_robot import SimulatedRobot
    from sim2real.tasks.velocity.walk import run_course

    profile = Profile.load("go2")
    robot = SimulatedRobot(find_engine("mujoco"), profile, parameters.field(profile, 0))
    loop = ControlLoop(robot, Policy.load("go2_walk"))
    with record(loop, folder):
        run_course(loop)
    return folder


def _repeat(short: Path, long: Path, seconds: float) -> int:
    """Returns how many messages were written."""
    from sim2real.bags.bag import Bag
    from sim2real.bags.cdr import typestore
    from sim2real.bags.log import open_log
    from sim2real.bags.writer import BagWriter
    from sim2real.robot.state import NANOSECONDS

    bag, source = Bag(short), open_log(short)
    if bag.provenance is None:
        raise Refusal(f"{short} is not from our recorder. Record one with: sim2real run --record")
    extent = [float(block.samples["times"][-1]) for block in source.blocks()][-1] + source.period
    writer = BagWriter(long, bag.provenance, bag.model())
    messages = []
    for topic, kind in bag.types.items():
        handle, stamped = (
            writer.topic(topic, kind),
            typestore().fielddefs[kind][1][0][0] == "header",
        )
        for batch in bag.batches([topic]):
            if found := batch.get(topic):
                messages += [
                    (t, handle, stamped, d) for t, d in zip(found.received, found.data, strict=True)
                ]
    messages.sort(key=lambda message: message[0])
    lasted, stamp = messages[-1][0] - messages[0][0] + 1, struct.Struct("<iI")
    for lap in range(-int(-seconds // extent)):
        shift = round(lap * extent * NANOSECONDS)
        for received, handle, stamped, data in messages:
            if stamped:
                whole, part = stamp.unpack_from(data, 4)
                moved = divmod(whole * NANOSECONDS + part + shift, NANOSECONDS)
                data = data[:4] + stamp.pack(*moved) + data[12:]
            writer.write(handle, received + lap * lasted, data)
    writer.close()
    return writer.count
