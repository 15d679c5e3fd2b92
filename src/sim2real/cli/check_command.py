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

from sim2real.bags.options import JOINT_UNITS, LogOptions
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
        help="first compare it with a LeRobot dataset's demonstrations, or with the observations "
        "and actions that its training simulator logged",
    )
    add_dataset_flags(parser)
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.policy.runner import Policy
        from sim2real.sim.twin import Twin

        policy = Policy.load(args.policy)
        profile = profile_for(policy, args.robot)
        twin = Twin.load(args.twin, profile) if args.twin else None
        compared = compare(policy, profile, args.against.expanduser(), args) if args.against else ()
        report(verdict := check_and_record(policy, profile, twin, args.jobs, compared))
    return 0 if verdict["ok"] else 1


def add_dataset_flags(parser: Any) -> None:
    """What a LeRobot dataset may not say about itself."""
    add = parser.add_argument
    add("--units", choices=JOINT_UNITS, help="of a dataset's joints; range is -100 to 100")
    add("--calibration", metavar="FILE", default="", help="LeRobot's, of the arm that recorded it")
    add(
        "--joint-order",
        metavar="A,B,...",
        type=lambda text: tuple(text.replace(",", " ").split()),
        default=(),
        help="its joints, where nothing names them",
    )


def dataset_options(args: argparse.Namespace) -> LogOptions:
    return LogOptions(order=args.joint_order, joint_units=args.units, calibration=args.calibration)


def compare(
    policy: "Policy", profile: "Profile", path: Path, args: argparse.Namespace
) -> list["Finding"]:
    """With a dataset's folder, or a training log's file."""
    if not path.is_dir():
        from sim2real.evaluate.check.against import compare_with_log

        return compare_with_log(policy, path)
    from sim2real.bags.lerobot.angles import Angles
    from sim2real.bags.lerobot.dataset import Dataset
    from sim2real.evaluate.check.against_dataset import compare_with_dataset

    angles = Angles(Dataset(path), profile, dataset_options(args))
    print(f"Replaying {path}. A large network takes minutes.", flush=True)
    return compare_with_dataset(policy, angles)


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
