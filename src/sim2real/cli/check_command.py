"""Tell whether a policy is fit to deploy and, if it does badly, which mistake it has.

It exits with 1 when the policy is unfit. The verdict is recorded beside the policy, and launching
on hardware asks for a pass. docs/evaluation.md says what is checked.
"""

import argparse
import dataclasses
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for
from sim2real.commandline.output import add_json_flag, reporting

if TYPE_CHECKING:
    from sim2real.evaluate.check.inspection import Finding
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile
    from sim2real.sim.twin import Twin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help="an ONNX file, or a shipped policy's name")
    parser.add_argument("--twin", metavar="FILE", help="try this robot, and not the nominal one")
    parser.add_argument(
        "--against",
        metavar="LOG",
        type=Path,
        help="first compare observations and actions with those that its training simulator logged",
    )
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.evaluate.check.against import compare_with_log
        from sim2real.policy.runner import Policy
        from sim2real.sim.twin import Twin

        policy = Policy.load(args.policy)
        profile = profile_for(policy, args.robot)
        twin = Twin.load(args.twin, profile) if args.twin else None
        compared = compare_with_log(policy, args.against.expanduser()) if args.against else ()
        report(verdict := check_and_record(policy, profile, twin, args.jobs, compared))
    return 0 if verdict["ok"] else 1


def check_and_record(
    policy: "Policy",
    profile: "Profile",
    twin: "Twin | None" = None,
    jobs: int | None = None,
    compared: Sequence["Finding"] = (),
) -> dict[str, Any]:
    """Prints as it goes, and returns the fields of --json."""
    from sim2real.evaluate.check.verdict import check_policy
    from sim2real.evaluate.passes import record_check
    from sim2real.evaluate.workers import Workers
    from sim2real.policy.importers.draft import as_typed

    with Workers(jobs) as workers:
        verdict = check_policy(policy, profile, workers, _show, twin, compared)
    # Asking about the wrong robot must not cost the policy its pass on the right one.
    record = None
    if profile.name == policy.contract.robot:
        record = record_check(policy, profile, verdict.ok, verdict.score)

    fix = None
    if remedy := verdict.remedy:
        print(
            "\nConfirm that against your training's settings, then save these lines as fix.yaml:\n"
        )
        print(as_typed(remedy.change.keys))
        source = shlex.quote(policy.source)
        print(f"\nand run: sim2real import {source} --contract fix.yaml -o fixed.onnx")
        fix = dataclasses.asdict(remedy.change) | {"score": remedy.tally.score}
    print(f"\n{'Fit' if verdict.ok else 'Unfit'} to deploy on '{profile.name}'.")
    if record:
        print(f"Recorded in {record}.")
    return {
        "ok": verdict.ok,
        "score": verdict.score,
        "findings": [dataclasses.asdict(finding) for finding in verdict.findings],
        "fix": fix,
        "sha256": policy.sha256,
        "record": record and str(record),
    }


def _show(finding: "Finding") -> None:
    status = finding.status if finding.status == "ok" else finding.status.upper()
    print(f"{status:<5} {finding.topic:<10} {finding.text}", flush=True)
