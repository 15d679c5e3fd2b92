"""What a few demonstrations win back, with an object and in a look that training never saw.

The task's script stands in for a person, and its episodes become a LeRobot dataset. The policy is
fine-tuned on that with simulation, and without. See docs/adaptation.md.
"""

import argparse
import functools
from pathlib import Path

from sim2real.adapt.finetune.choices import FRAMES
from sim2real.commandline.arguments import whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.files import require_unused
from sim2real.learn.prerequisites import prepare


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    add("--policy", default="so101_pick_place", help="the parent (default: so101_pick_place)")
    for flag, most, default, text in (
        ("--demonstrations", 1000, 10, "episodes"),
        ("--steps", 10**8, FRAMES, "frames of each fine-tuning"),
        ("--runs", 10_000, 50, "episodes of each score"),
    ):
        add(flag, metavar="N", type=whole(1, most), default=default, help=f"{text} ({default:,})")
    add("--tuning", action="store_true", help="score on other episodes than the reported ones")
    add("--jobs", metavar="N", type=whole(1, 256), help="processes to use (default: one a core)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    prepare()
    with reporting(args.json) as report:
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy

        require_unused(folder := args.out.expanduser(), "--out folder")
        parent = Policy.load(args.policy)
        from sim2real.bench.imitation.study import Study

        with Workers(args.jobs) as workers:
            study = Study(folder, parent, workers, args.runs, args.tuning)
            rows = study.rows(args.demonstrations, args.steps, functools.partial(print, flush=True))
        report({"tuning": args.tuning, "runs": args.runs, "rows": rows})
    return 0
