"""Train by each method for the same number of steps, and score each on three kinds of robots.

The table chooses the default method, so its robots are the tuning stream's.
"""

import argparse
import sys
from pathlib import Path

from sim2real.commandline.arguments import whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.learn.prerequisites import prepare

NAMES = ("none", "fixed", "automatic", "student", "polished", "adaptation", "sac")
KINDS = ("nominal", "field", "beyond")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="for the runs; those in it go on")
    add("--task", default="go2_flat", help="the task that each row changes (default: go2_flat)")
    add("--steps", metavar="N", type=whole(1), default=2_000_000, help="for each (default: 2e6)")
    add("--seed", metavar="S", type=whole(0), default=0, help="the seed (default: 0)")
    add("--runs", metavar="N", type=whole(1), default=12, help="robots of a kind (default: 12)")
    add("--only", nargs="+", choices=NAMES, default=NAMES, help="these rows alone")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    prepare()
    from sim2real.bench.methods.rows import ROWS, Row, train_row
    from sim2real.evaluate.evaluation import Plan, evaluation_of
    from sim2real.evaluate.workers import Workers
    from sim2real.learn.folder import POLICY
    from sim2real.policy.runner import Policy
    from sim2real.sim.parameters import TUNING
    from sim2real.tasks.velocity.recipe import VelocityRecipe

    folder, names = args.out.expanduser(), list(dict.fromkeys(args.only))
    tasks = [VelocityRecipe.load(args.task, changes=ROWS[name]) for name in names]
    rows = [Row(t, folder / n, args.steps, args.seed) for n, t in zip(names, tasks, strict=True)]
    with reporting(args.json) as report, Workers() as workers:
        table: dict[str, dict[str, float]] = {}
        for name, status in zip(names, workers.map(train_row, rows), strict=True):
            print(f"Trained '{name}' in {status.seconds:.0f} s.", file=sys.stderr)
            table[name] = {"steps": status.steps, "seconds": round(status.seconds)}
        policies = {name: Policy.load(folder / name / POLICY) for name in names}
        plan = Plan(policies, tasks[0].profile, ("mujoco",), "all", args.runs, stream=TUNING)
        print(f"{'':12}" + "".join(f"{kind + ' (falls)':>18}" for kind in KINDS) + "    mean")
        for result in evaluation_of(plan).results(workers):
            cells = {cell.scenario.robots: cell for cell in result.cells}
            scores = {kind: round(cells[kind].score, 3) for kind in KINDS}
            falls = {kind: cells[kind].stops for kind in KINDS}
            shown = "".join(f"{scores[kind]:13.3f} ({falls[kind]:2})" for kind in KINDS)
            print(f"{result.name:12}{shown}{sum(scores.values()) / len(KINDS):8.3f}")
            table[result.name] |= scores | {f"{kind}_falls": falls[kind] for kind in KINDS}
        report({"methods": table})
    return 0
