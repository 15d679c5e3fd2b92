"""Fit a policy to your robot from its bags, and write it to DIR/policy.onnx.

It ends by comparing before and after in simulation, and does not recommend a result that is worse.
Ctrl-C ends the learning early, and still compares. The result so far is written every 30 s. See
docs/finetuning.md, and docs/adaptation.md for adversarial, mmd and pixel, the methods for an arm.
"""

import argparse
import contextlib
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.adapt.finetune.recipe import DOMAIN, EPISODES, FRAMES, METHODS, RUNS, STEPS, Recipe
from sim2real.bags.options import LogOptions, add_log_arguments
from sim2real.cli.interruptions import catching_signals, outliving_the_reader
from sim2real.commandline.arguments import add_robot_and_jobs, minutes, profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal
from sim2real.files import require_unused
from sim2real.learn.prerequisites import prepare

if TYPE_CHECKING:
    from sim2real.adapt.finetune.comparison import Comparison
    from sim2real.adapt.finetune.output import Output
    from sim2real.bags.log import Log
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile
    from sim2real.sim.twin import Twin

Result = tuple[dict[str, Any], list[int]]
"""What `--json` says of it, and the signals that cut the learning short."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", help="a shipped policy's name, or the path of an ONNX file")
    add(
        "--bag",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        help="recordings of the robot; repeatable",
    )
    add("--method", choices=METHODS, default="twin", help="(default: twin)")
    add("--pixel", action="store_true", help="add the method pixel to adversarial or mmd")
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder for the result")
    add("--twin", metavar="FILE", help="use this twin, and identify none from the bags")
    add("--bags-only", action="store_true", help="learn the residual from the bags, not the twin")
    add("--bound", metavar="RAD", type=float, help=f"of the residual (default: {Recipe.bound})")
    add("--minutes", metavar="M", type=minutes, help="learn for this long")
    add(
        "--steps",
        metavar="N",
        type=whole(1),
        help=f"or so many steps (default: {STEPS:,}; an arm: {FRAMES:,})",
    )
    add("--seed", metavar="S", type=whole(0), default=0, help="(default: 0)")
    add(
        "--runs",
        metavar="N",
        type=whole(1, 1000),
        help=f"to compare by (default: {RUNS} of the course; an arm: {EPISODES} episodes)",
    )
    add_robot_and_jobs(parser)
    add_log_arguments(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    began, recipe, folder = time.monotonic(), _recipe(args), args.out.expanduser()
    prepare()
    warnings: list[str] = []

    def warn(sentence: str) -> None:
        warnings.append(sentence)
        print(f"Warning: {sentence}", file=sys.stderr)

    with outliving_the_reader(), reporting(args.json) as report:
        from sim2real.policy.runner import Policy
        from sim2real.sim.twin import Twin

        require_unused(folder, "--out folder")
        policy = Policy.load(args.policy)
        if arm := policy.contract.goal.for_hand:
            _require_arm_options(args, policy)
        profile, logs = _read(args, policy)
        twin = Twin.load(args.twin, profile) if args.twin else None
        for log in logs:
            for sentence in (*log.lost, *log.warnings):
                warn(f"{log.source}: {sentence}")

        # torch is imported only now, since it takes seconds and a refusal should not wait for it.
        if arm:
            result, caught = _adapt_arm(args, policy, logs, recipe, warn)
        else:
            result, caught = _finetune_walker(args, policy, profile, logs, recipe, twin, warn)
        report(
            result
            | {
                "parent": policy.sha256,
                "method": recipe.method,
                "finished": not caught,
                "warnings": warnings,
                "seconds": round(time.monotonic() - began, 1),
            }
        )
    return 128 + caught[0] if caught else 0


def _finetune_walker(
    args: argparse.Namespace,
    policy: "Policy",
    profile: "Profile",
    logs: list["Log"],
    recipe: Recipe,
    twin: "Twin | None",
    warn: Callable[[str], None],
) -> Result:
    from sim2real.adapt.finetune.finetune import Finetuning, Hooks
    from sim2real.adapt.finetune.output import Output
    from sim2real.evaluate.workers import Workers
    from sim2real.learn.progress import showing_progress

    finetuning = Finetuning(policy, profile, logs, recipe)
    if twin is None:
        print(f"Identifying from {sum(log.seconds for log in logs):.0f} s of bag.", flush=True)
        twin = finetuning.identify(warn)
    print(f"Learning {'from the bags' if recipe.offline else 'in the twin'}.", flush=True)
    output = Output(args.out.expanduser(), twin)
    with catching_signals(patient=True) as caught, showing_progress(not recipe.offline) as show:
        learned = finetuning.learn(twin, Hooks(show, lambda: bool(caught), output.write))
        output.write(learned.policy)
    with _comparing(output, f"{learned.steps:,} steps"), Workers(args.jobs) as workers:
        comparison = finetuning.compare(learned, twin, workers)
    output.write(learned.policy, comparison)
    _show(comparison, output, args)
    written = {"policy": str(output.policy), "twin": str(output.twin)}
    made = {"tasks": learned.policy.tasks, "steps": learned.steps}
    return comparison.to_data() | written | made, caught


def _adapt_arm(
    args: argparse.Namespace,
    policy: "Policy",
    logs: list["Log"],
    recipe: Recipe,
    warn: Callable[[str], None],
) -> Result:
    from sim2real.adapt.finetune.arm import ArmAdaptation
    from sim2real.adapt.finetune.finetune import Hooks
    from sim2real.adapt.finetune.output import Output
    from sim2real.evaluate.workers import Workers
    from sim2real.learn.progress import showing_progress

    adaptation = ArmAdaptation(policy, logs, recipe, args.robot, LogOptions.from_arguments(args))
    for sentence in adaptation.warnings:
        warn(sentence)
    print(f"Adapting to {sum(log.seconds for log in logs):.0f} s of bag.", flush=True)
    output = Output(args.out.expanduser())
    with catching_signals(patient=True) as caught, showing_progress(True) as show:
        child = adaptation.learn(Hooks(show, lambda: bool(caught), output.write))
        output.write(child)
    with _comparing(output, f"{adaptation.steps:,} frames"), Workers(args.jobs) as workers:
        comparison = adaptation.compare(child, workers)
    output.write(child, comparison)
    path = output.policy
    print("\n" + "\n".join(comparison.lines()))
    print(f"\nSuccess is simulated, in training's look: no bag can tell it. Wrote {path}.")
    _advise(comparison.objection, [str(path)], args)
    return comparison.to_data() | {"policy": str(path), "steps": adaptation.steps}, caught


def _require_arm_options(args: argparse.Namespace, policy: "Policy") -> None:
    if args.method not in DOMAIN:
        raise Refusal(
            f"--method {args.method} is for walking policies, and {policy.source} is an arm's. "
            f"Choose from: {', '.join(DOMAIN)}."
        )
    if args.twin:
        raise Refusal("An arm is adapted from its bags alone. Leave --twin out.")


def _recipe(args: argparse.Namespace) -> Recipe:
    if args.bound is not None and args.method != "residual":
        raise Refusal("--bound is for --method residual. Add that, or leave it out.")
    bound = Recipe.bound if args.bound is None else args.bound
    recipe = Recipe(
        args.method,
        args.bags_only,
        bound,
        args.minutes,
        args.steps,
        args.seed,
        args.runs,
        args.pixel,
    )
    if not args.bag and (recipe.offline or not args.twin):
        other = "" if recipe.offline else ", or its twin with --twin FILE"
        raise Refusal(
            f"There is nothing to learn from. Give the robot's bag with --bag BAG{other}."
        )
    return recipe


def _read(args: argparse.Namespace, policy: "Policy") -> tuple["Profile", list["Log"]]:
    """The profile is the one given, or else the first bag's own, or else the contract's."""
    from sim2real.bags.log import open_log, read_log

    paths, options = [path.expanduser() for path in args.bag], LogOptions.from_arguments(args)
    first = open_log(paths[0], None, options) if paths and not args.robot else None
    profile = first.profile if first and first.provenance else profile_for(policy, args.robot)
    policy.contract.require_fit(profile, policy.source)
    logs = {log.digest: log for log in (read_log(path, profile, options) for path in paths)}
    return profile, list(logs.values())


@contextlib.contextmanager
def _comparing(output: "Output", spent: str) -> Iterator[None]:
    try:
        print(f"Comparing, after {spent}.", flush=True)
        yield
    except (KeyboardInterrupt, Refusal):
        print(f"{output.policy} is kept, but was not compared. Do that with: sim2real eval")
        raise


def _show(comparison: "Comparison", output: "Output", args: argparse.Namespace) -> None:
    line = "{:8}{:>7}{:>13}{:>17}{:>9}{:>8}".format
    print("\n" + line("", "Score", "Worst run", "Falls or faults", "Clamped", "Power"))
    for name, own in (("Before", comparison.before), ("After", comparison.after)):
        cells = f"{own.score:.2f}", f"{min(own.scores):.2f}", f"{own.stops} of {len(own.scores)}"
        print(line(name, *cells, f"{own.clamped_share:.1%}", f"{own.power:.0f} W"))
    if comparison.gaps:
        print("\n" + "\n".join(comparison.gaps.lines()))
    print(f"\nThese are simulated, on the twin. Wrote {output.policy} and {output.twin}.")
    _advise(comparison.objection, [str(output.policy), "--twin", str(output.twin)], args)


def _advise(objection: str | None, checked: list[str], args: argparse.Namespace) -> None:
    if objection:
        print(f"Not recommended: {objection}. See docs/finetuning.md.")
        return
    check = ["sim2real", "check", *checked, *(["--robot", args.robot] if args.robot else [])]
    print(f"Recommended. Before it runs on a robot: {shlex.join(check)}")
