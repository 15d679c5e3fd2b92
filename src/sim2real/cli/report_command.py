"""Write one HTML page on a recording: tracking, torque, faults, timing, frames and the gap to
simulation.

docs/logs.md says which logs are read, and what the page shows.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from sim2real.cli.log_arguments import add_recording, open_recording
from sim2real.commandline.output import reporting
from sim2real.errors import require
from sim2real.files import require_new, write_atomically

if TYPE_CHECKING:
    from sim2real.bags.segment import Columns
    from sim2real.bags.source import Source
    from sim2real.evaluate.bag_report.joints import Diagnosis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    add = parser.add_argument
    add(
        "-o",
        "--out",
        type=Path,
        metavar="FILE.html",
        help="default: the log's name, in this folder",
    )
    add("--force", action="store_true", help="replace the page if it exists")
    add("--policy", help="whose observations to compare with training (default: the bag's own)")


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        require("plotly", "report", "A report")
        from sim2real.evaluate.bag_report.page import headline, render_page
        from sim2real.evaluate.bag_report.survey import Survey
        from sim2real.policy.runner import Policy

        source = open_recording(args)
        log = source.path.resolve()
        out = args.out or Path(f"{log.name if log.is_dir() else log.stem}.html")
        policy = Policy.load(args.policy) if args.policy else None
        inputs = [
            *(log.iterdir() if log.is_dir() else [log]),
            *([Path(policy.source)] if policy else []),
        ]
        require_new(out, args.force, [path for path in inputs if path.suffix != ".html"])
        survey = Survey(source, policy)
        survey.fit_joints(_diagnose)
        survey.measure_gap()
        write_atomically(out, render_page(survey))
        print(f"{survey.extent}, {survey.samples} samples. {headline(survey)[1]}")
        for finding in survey.findings():
            print(f"- {finding}")
        if gaps := [f"{gap.distance:.1f} in {sense}" for sense, gap in survey.gaps.items()]:
            print(f"The gap to simulation, whose own is 1.0: {', '.join(gaps)}.")
        if advice := survey.advice():
            print(f"Next: {advice}")
        print(f"Wrote {out}.")
        report({"report": str(out), **survey.to_data()})
    return 0


def _diagnose(source: "Source", samples: "Columns") -> "Diagnosis":
    for module in ("mujoco", "scipy"):
        require(module, "mujoco", "The fit")
    from sim2real.adapt.identification.diagnosis import diagnose

    return diagnose(source, samples)
