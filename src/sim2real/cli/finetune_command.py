"""Fit a policy to your robot from its bags, and write it to DIR/policy.onnx.

It ends by comparing before and after in simulation, and does not recommend a result that is worse.
Ctrl-C ends the learning early, and still compares. The result so far is written every 30 s. See
docs/finetuning.md, and docs/adaptation.md for an arm's: imitate, adversarial, mmd and pixel.
"""

import argparse
import functools
import shlex
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.adapt.finetune.choices import EPISODES, FRAMES, METHODS, RUNS, STEPS, Choices
from sim2real.bags.options import LogOptions, add_log_arguments
from sim2real.cli.interruptions import outliving_the_reader
from sim2real.cli.trust import add_trust_flag, require_trust
from sim2real.commandline.arguments import add_robot_and_jobs, minutes, profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal
from sim2real.files import require_unused
from sim2real.learn.prerequisites import prepare
from sim2real.nodes.signals import catching_signals

if TYPE_CHECKING:
    from sim2real.envs.script import Script
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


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
    add(
        "--terms",
        metavar="FILE",
        action="append",
        default=[],
        help="a Python file of the terms that the policy was trained with, or none; repeatable",
    )
    add_trust_flag(parser, "the files of --terms")
    add(
        "--bags-only",
        action="store_true",
        help="learn the residual, or imitate, without simulation",
    )
    add("--bound", metavar="RAD", type=float, help=f"of the residual (default: {Choices.bound})")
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
    began, choices, folder = time.monotonic(), _choices(args), args.out.expanduser()
    prepare()
    warnings: list[str] = []

    def warn(sentence: str) -> None:
        warnings.append(sentence)
        print(f"Warning: {sentence}", file=sys.stderr)

    with outliving_the_reader(), reporting(args.json) as report:
        from sim2real.evaluate.task import resolve, task_of
        from sim2real.policy.runner import Policy
        from sim2real.sim.twin import Twin

        require_unused(folder, "--out folder")
        policy = Policy.load(args.policy)
        if not (way := task_of(policy).finetuning):
            raise Refusal(
                f"{policy.source} is a {policy.contract.goal.kind} policy, which cannot be "
                "fine-tuned. Train it anew with: sim2real train TASK --twin twin.yaml"
            )
        choices = replace(choices, terms=_scripts(args, policy, choices))
        profile, logs = _read(args, policy)
        twin = Twin.load(args.twin, profile) if args.twin else None
        for log in logs:
            for sentence in (*log.lost, *log.warnings):
                warn(f"{log.source}: {sentence}")

        # torch is imported only now, since it takes seconds and a refusal should not wait for it.
        from sim2real.adapt.finetune.finetuning import Finetuning, Hooks
        from sim2real.adapt.finetune.output import Output
        from sim2real.evaluate.workers import Workers
        from sim2real.learn.progress import showing_progress

        finetuning: Finetuning = resolve(way)(policy, profile, logs, choices, twin)
        finetuning.prepare(functools.partial(print, flush=True), warn)
        output = Output(folder, finetuning.twin)
        with catching_signals(patient=True) as caught, showing_progress() as show:
            child = finetuning.learn(Hooks(show, lambda: bool(caught), output.write))
            output.write(child)
        try:
            print(f"Comparing, after {finetuning.steps:,} {finetuning.unit}.", flush=True)
            with Workers(args.jobs) as workers:
                comparison = finetuning.compare(child, workers)
        except (KeyboardInterrupt, Refusal):
            print(f"{output.policy} is kept, but was not compared. Do that with: sim2real eval")
            raise
        output.write(child, comparison)
        written = {"policy": str(output.policy)}
        written |= {"twin": str(output.twin)} if finetuning.twin else {}
        print("\n" + "\n".join(comparison.lines()), f"Wrote {' and '.join(written.values())}.")
        _advise(comparison.objection, written, args)
        made = {"tasks": child.tasks, "steps": finetuning.steps, "finished": not caught}
        made |= {"parent": policy.sha256, "method": choices.method, "warnings": warnings}
        seconds = round(time.monotonic() - began, 1)
        report(comparison.to_data() | written | made | {"seconds": seconds})
    return 128 + caught[0] if caught else 0


def _choices(args: argparse.Namespace) -> Choices:
    if args.bound is not None and args.method != "residual":
        raise Refusal("--bound is for --method residual. Add that, or leave it out.")
    bound = Choices.bound if args.bound is None else args.bound
    choices = Choices(
        args.method,
        args.bags_only,
        bound,
        args.minutes,
        args.steps,
        args.seed,
        args.runs,
        args.pixel,
        LogOptions.from_arguments(args),
    )
    if not args.bag and (choices.offline or not args.twin):
        other = "" if choices.offline else ", or its twin with --twin FILE"
        raise Refusal(
            f"There is nothing to learn from. Give the robot's bag with --bag BAG{other}."
        )
    return choices


def _scripts(args: argparse.Namespace, policy: "Policy", choices: Choices) -> tuple["Script", ...]:
    """Only the files that the user names. The policy may be a stranger's."""
    from sim2real.envs.script import Script, records

    needed = () if choices.offline else records(policy.contract.provenance.get("task"), args.policy)
    if args.terms and not needed:
        cause = "This method uses no" if choices.offline else f"{policy.source} has no own"
        raise Refusal(f"{cause} terms of training. Leave --terms out.")
    if needed and not args.terms:
        files = " and ".join(f"{record.file!r:.60}" for record in needed)
        raise Refusal(
            f"{policy.source} was trained with terms from {files}, which it does not hold. "
            "Add --terms FILE --trust, or --terms none to learn without them."
        )
    paths = (Path(name).expanduser().absolute() for name in args.terms if name != "none")
    trust = functools.partial(require_trust, kind="Python", trusted=args.trust)
    return tuple(Script.read(path, trust) for path in dict.fromkeys(paths))


def _read(args: argparse.Namespace, policy: "Policy") -> tuple["Profile", list[Any]]:
    """The profile is the one given, or else the first bag's own, or else the contract's."""
    from sim2real.bags.flight_log import is_flight_table, read_flight_table
    from sim2real.bags.log import open_log, read_log

    paths, options = [path.expanduser() for path in args.bag], LogOptions.from_arguments(args)
    if policy.contract.flies and paths and is_flight_table(paths[0]):
        profile = profile_for(policy, args.robot)
        policy.contract.require_fit(profile, policy.source)
        return profile, [read_flight_table(path, profile) for path in paths]
    first = open_log(paths[0], None, options) if paths and not args.robot else None
    profile = first.profile if first and first.provenance else profile_for(policy, args.robot)
    policy.contract.require_fit(profile, policy.source)
    logs = {log.digest: log for log in (read_log(path, profile, options) for path in paths)}
    return profile, list(logs.values())


def _advise(objection: str | None, written: dict[str, str], args: argparse.Namespace) -> None:
    if objection:
        print(f"Not recommended: {objection}. See docs/finetuning.md.")
        return
    check = ["sim2real", "check", written["policy"]]
    for flag, value in (("--twin", written.get("twin")), ("--robot", args.robot)):
        check += [flag, value] if value else []
    print(f"Recommended. Before it runs on a robot: {shlex.join(check)}")
