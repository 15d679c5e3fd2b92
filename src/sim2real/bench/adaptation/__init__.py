"""Success in the unseen world, with and without randomization and each kind of adaptation.

Two students learn from one teacher for equally long. Each records bags in the unseen world, and is
adapted to them. Run it again with the same --out to go on. See docs/adaptation.md.
"""

import argparse
import functools
from pathlib import Path
from typing import Any

from sim2real.adapt.finetune.choices import ALIGNING, DOMAIN
from sim2real.commandline.arguments import whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.learn.prerequisites import prepare

STUDENTS = ("unrandomized", "randomized")
COMBINED = tuple(f"{method}+pixel" for method in ALIGNING)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, frames = parser.add_argument, whole(1, 10**8)
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder, or one to go on in")
    add("--task", choices=("reach", "pick_place"), default="reach", help="(default: reach)")
    add("--teacher", metavar="POLICY", help="whose teacher and task to take (default: so101_TASK)")
    add("--student", nargs="+", choices=STUDENTS, default=STUDENTS, help="(default: both)")
    add(
        "--method",
        nargs="*",
        choices=(*DOMAIN, *COMBINED),
        default=list(DOMAIN),
        help=f"(default: {', '.join(DOMAIN)})",
    )
    for flag, kind, default, text in (
        ("--steps", frames, 24_000, "frames that a student trains on"),
        ("--frames", frames, 6_000, "rendered frames that an adaptation takes"),
        ("--bags", whole(1, 1000), 15, "episodes that a student records"),
        ("--runs", whole(1, 10_000), 200, "episodes of a score in the unseen world"),
        ("--plain-runs", whole(1, 10_000), 50, "and in the plain look"),
        ("--seed", whole(0, 2**31), 0, "of all learning"),
    ):
        add(flag, metavar="N", type=kind, default=default, help=f"{text} (default: {default:,})")
    add("--tuning", action="store_true", help="score on other episodes than the reported ones")
    add("--jobs", metavar="N", type=whole(1, 256), help="processes to use (default: one a core)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    prepare()
    with reporting(args.json) as report:
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.engine import find_engine

        teacher = Policy.load(args.teacher or f"so101_{args.task}")
        find_engine("pybullet")
        from sim2real.bench.adaptation.study import Plan, Study

        plan = Plan(args.steps, args.frames, args.bags, args.seed)
        methods, runs = (
            list(dict.fromkeys(args.method)),
            {"plain": args.plain_runs, "unseen": args.runs},
        )
        with Workers(args.jobs) as workers:
            say = functools.partial(print, flush=True)
            study = Study(args.out.expanduser(), teacher, plan, workers, say, args.tuning)
            students = dict.fromkeys(args.student)
            rows = [row for student in students for row in study.rows(student, methods, runs)]
        print("\n" + "\n".join(_table(rows)))
        report({"task": teacher.contract.goal.kind, "tuning": args.tuning, "rows": rows})
    return 0


def _table(rows: list[dict[str, Any]]) -> list[str]:
    line = "{:14}{:19}{:>7}{:>20}{:>10}{:>16}{:>15}".format
    lines = [
        line(
            "Student",
            "Adaptation",
            "Plain",
            "Unseen (95%)",
            "Won back",
            "Image gap",
            "Object found",
        )
    ]
    for row in rows:
        unseen = "{:.1%} ({:.0%}-{:.0%})".format(row["unseen"]["score"], *row["unseen"]["interval"])
        share = f"{row['won_back']:.0%}" if "won_back" in row else ""
        gap = found = ""
        if "gap" in row:
            gap = "{before[distance]:.1f} to {after[distance]:.1f}".format(**row["gap"]["images"])
        if row.get("found"):
            found = "{before:.0%} to {after:.0%}".format(**row["found"])
        plain = f"{row['plain']['score']:.0%}"
        lines.append(line(row["student"], row["method"], plain, unseen, share, gap, found).rstrip())
    return lines
