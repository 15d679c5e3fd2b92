"""Training's steps a second beside bare MuJoCo and PyBullet, and its time to reach a score."""

import argparse
import dataclasses
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import minutes, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.learn.prerequisites import prepare

if TYPE_CHECKING:
    from sim2real.tasks.velocity.recipe import VelocityRecipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", default="go2_walk", help="the task to train (default: go2_walk)")
    add("--rollouts", metavar="N", type=whole(0), default=20, help="to time (default: 20)")
    add("--seeds", metavar="N", type=whole(0), default=3, help="to train from scratch (default: 3)")
    add("--score", type=float, default=0.75, help="the field score to reach (default: 0.75)")
    add(
        "--minutes",
        metavar="M",
        type=minutes,
        nargs="+",
        default=(2, 3),
        help="the budgets to try for each seed, until one reaches the score (default: 2 3)",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    prepare()
    from sim2real.tasks.velocity.recipe import VelocityRecipe

    task = VelocityRecipe.load(args.task)
    with reporting(args.json) as report:
        if args.rollouts:
            report(_speeds(task, args))
        report({"seeds": [_time_to_score(task, seed, args) for seed in range(args.seeds)]})
    return 0


def _speeds(task: "VelocityRecipe", args: argparse.Namespace) -> dict[str, Any]:
    from sim2real.bench.train.speed import measure, pybullet_steps_a_second, warm_up

    processes, rows = task.processes(None, "cpu"), []
    larger = task.load(args.task, changes={"ppo": {"robots": 10 * task.keys.ppo.robots}})
    coarse = task.load(args.task, changes={"physics": {"coarse_share": 1}})
    trials = [(coarse, args.rollouts), (task, args.rollouts), (larger, max(1, args.rollouts // 5))]
    state = warm_up(task, processes, 2 * args.rollouts)
    print(f"Policy steps a second, in {processes} processes:")
    print("robots  substeps   ceiling       collecting         training      MB")
    for which, rollouts in trials:
        rows.append(row := measure(which, processes, rollouts, state))
        rates = (
            f"{rate:10.0f} ({rate / row.ceiling:4.0%})" for rate in (row.collecting, row.training)
        )
        print(
            f"{row.robots:6}{row.substeps:10}{row.ceiling:10.0f}{''.join(rates)}{row.megabytes:8.0f}"
        )
    print(f"A plain PyBullet loop on one core: {(pybullet := pybullet_steps_a_second(task)):.0f}")
    return {
        "processes": processes,
        "speeds": list(map(dataclasses.asdict, rows)),
        "pybullet": pybullet,
    }


def _time_to_score(task: "VelocityRecipe", seed: int, args: argparse.Namespace) -> dict[str, Any]:
    """Schedules follow the budget, so each try starts anew. The time includes starting up."""
    from sim2real.evaluate.evaluation import Plan, evaluation_of
    from sim2real.evaluate.workers import Workers
    from sim2real.learn.checkpoint import Budget
    from sim2real.learn.folder import POLICY
    from sim2real.learn.spreading import train_spread
    from sim2real.policy.runner import Policy

    for budget in sorted(args.minutes):
        with tempfile.TemporaryDirectory() as folder:
            began, options = time.monotonic(), {"budget": Budget(minutes=budget), "seed": seed}
            steps = train_spread(task, Path(folder), options).steps
            seconds, policy = time.monotonic() - began, Policy.load(Path(folder) / POLICY)
        plan = Plan({"": policy}, task.profile, ("mujoco",), "field")
        with Workers() as workers:
            score = evaluation_of(plan).results(workers)[0].cells[0].score
        print(f"Seed {seed}: a field score of {score:.2f} after {seconds:.0f} s, {steps:,} steps.")
        if score >= args.score:
            break
    return {"seed": seed, "reached": score >= args.score, "score": score, "seconds": seconds}
