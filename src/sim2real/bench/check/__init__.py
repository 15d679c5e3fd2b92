"""Plant single mistakes in public policies' contracts, and count those that `check` names.

Severe mistakes at least halve the score. Mild ones are the others, however little they cost.
FOLDER holds a folder for each policy, named like its contract in config/contracts, with one .onnx
or .pt file in it. A .pt file is TorchScript, which is code: give only files that you trust.
"""

import argparse
import itertools
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require

if TYPE_CHECKING:
    from sim2real.bench.check.planted import Mistake
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", type=Path, help="the policies")
    add("--mistakes", metavar="N", type=whole(0, 1000), default=20, help="severe (default: 20)")
    add("--mild", metavar="N", type=whole(0, 1000), default=12, help="and mild (default: 12)")
    add("--seed", metavar="S", type=whole(0, 2**31), default=0, help="the seed (default: 0)")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    require("onnx", "import", "This benchmark")
    require("mujoco", "mujoco", "This benchmark")
    with reporting(args.json) as report:
        from sim2real.bench.check.draws import mild_mistakes, severe_mistakes
        from sim2real.evaluate.check.verdict import check_policy
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy

        public = _import_all(args.folder.expanduser())
        profile = profile_for(next(iter(public.values())), args.robot)
        clean = {}
        for name, policy in (public | {"go2_walk": Policy.load("go2_walk")}).items():
            clean[name] = check_policy(policy, profile, Workers(1))
            print(f"{name:<18} unspoilt: {'passes' if clean[name].ok else 'FAILS'}", flush=True)

        scores = {name: clean[name].score or 0.0 for name in public}
        tallies = []
        for label, find, count in (
            ("severe", severe_mistakes, args.mistakes),
            ("mild", mild_mistakes, args.mild),
        ):
            mistakes = itertools.islice(find(public, scores, profile, args.seed), count)
            rows = [_row(*one, public[one[0]], profile, args.jobs) for one in mistakes]
            tallies.append(_tally(label, rows))
        unspoilt = {name: verdict.ok for name, verdict in clean.items()}
        report(tallies[0] | {"mild": tallies[1], "unspoilt": unspoilt})
    return 0


def _row(
    name: str,
    mistake: "Mistake",
    spoilt: "Policy",
    original: "Policy",
    profile: "Profile",
    jobs: int | None,
) -> dict[str, Any]:
    from sim2real.bench.check.planted import is_undone
    from sim2real.evaluate.check.verdict import check_policy
    from sim2real.evaluate.workers import Workers

    start, cpu = time.perf_counter(), sum(os.times()[:4])
    with Workers(jobs) as workers:  # new each time, as for the command
        verdict = check_policy(spoilt, profile, workers)
    change = verdict.remedy.change if verdict.remedy else None
    row: dict[str, Any] = {
        "policy": name,
        "planted": mistake.cause,
        "score": verdict.score,
        "rejected": not verdict.ok,
        "named": change.cause if change else None,
        "right": bool(change and is_undone(mistake, change, original.contract)),
        "seconds": time.perf_counter() - start,
        "cpu_seconds": sum(os.times()[:4]) - cpu,
    }
    answer = "right" if row["right"] else f"WRONG: {change.advice if change else 'no cause'}"
    status = "rejected" if row["rejected"] else "PASSED"
    print(
        f"{name:<18} {mistake.cause:<28} {verdict.score or 0:.2f} {status:<9} "
        f"{row['seconds']:4.1f} s  {answer}",
        flush=True,
    )
    return row


def _tally(label: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    result = {
        "mistakes": len(rows),
        "rejected": sum(row["rejected"] for row in rows),
        "right": sum(row["right"] for row in rows),
        "slowest_seconds": max((row["seconds"] for row in rows), default=0.0),
        "most_cpu_seconds": max((row["cpu_seconds"] for row in rows), default=0.0),
    }
    print(
        "Of {mistakes} {label} mistakes, {rejected} were rejected and {right} named rightly. "
        "A check took up to {slowest_seconds:.1f} s, and up to {most_cpu_seconds:.1f} s of "
        "CPU time.".format(label=label, **result),
        flush=True,
    )
    return result | {"rows": rows}


def _import_all(folder: Path) -> dict[str, "Policy"]:
    from sim2real import resources
    from sim2real.policy.importers.convert import import_policy

    contracts = sorted((resources.share() / "config" / "contracts").glob("*.yaml"))
    policies = {
        contract.stem: import_policy(model, [contract], trust=lambda: None).policy
        for contract in contracts
        for model in sorted((folder / contract.stem).glob("*"))
        if model.suffix in (".onnx", ".pt")
    }
    if not policies:
        raise Refusal(
            f"{folder} holds no policy in a folder named {' or '.join(c.stem for c in contracts)}. "
            "Each contract in config/contracts says where its policy comes from."
        )
    return policies
