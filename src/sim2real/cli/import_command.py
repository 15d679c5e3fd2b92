"""Turn another tool's policy into one self-describing ONNX file: ONNX, TorchScript or LeRobot's.

It finds the configs of rl_sar, legged_gym, unitree_rl_gym, unitree_rl_lab, unitree_rl_mjlab, mjlab,
holosoma and Isaac Lab by itself. What they lack is tried in simulation, or asked for.
TorchScript is code, and is loaded only with --trust. See docs/importing.md and docs/lerobot.md.
"""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.cli.check_command import add_dataset_flags, check_and_record, compare
from sim2real.cli.trust import add_trust_flag, answer, at_terminal, require_trust
from sim2real.commandline.arguments import whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require

if TYPE_CHECKING:
    from sim2real.policy.contract import Contract
    from sim2real.policy.importers.choosing import Incomplete
    from sim2real.policy.importers.convert import Imported
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile

_FLAGS = {"period": "--period, such as 0.02 for 50 Hz", "robot": "--robot"}
_OF_LEROBOT = ("dataset", "fps", "units", "calibration", "joint_order")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        type=Path,
        help="an exported network, ONNX or TorchScript, or the folder of a LeRobot checkpoint",
    )
    add(
        "--contract",
        metavar="FILE",
        action="append",
        default=[],
        help="a whole or partial contract, or a training tool's config; repeat it for several "
        "(default: what the model embeds, and the configs beside it)",
    )
    add(
        "-o",
        "--out",
        metavar="OUT.onnx",
        type=Path,
        help="the file to write (default: ROBOT_MODEL.onnx, in this folder)",
    )
    add("--robot", metavar="R", help="a profile, by name or path (default: what the configs name)")
    add("--check", action="store_true", help="go on to check the policy, and record the verdict")
    add("--period", metavar="S", type=float, help="seconds between the policy's steps")
    add_trust_flag(parser, "a TorchScript file")
    add("--force", action="store_true", help="replace OUT.onnx if it exists")
    add_json_flag(parser)
    add = (group := parser.add_argument_group("for a LeRobot checkpoint")).add_argument
    add(
        "--dataset",
        metavar="FOLDER",
        type=Path,
        help="that it was trained on (default: where its training found it)",
    )
    add("--fps", type=whole(2, 1000), help="of that dataset, if it is not at hand")
    add_dataset_flags(group)


def run(args: argparse.Namespace) -> int:
    require("onnx", "import", "Importing a policy")
    with reporting(args.json) as report:
        from sim2real import resources
        from sim2real.evaluate.task import task_of
        from sim2real.files import require_new, write_atomically
        from sim2real.policy.importers.choosing import Incomplete
        from sim2real.policy.importers.convert import import_policy
        from sim2real.policy.runner import Policy

        model, out = args.model.expanduser(), args.out and args.out.expanduser()
        files = [
            resources.locate(c, "config/contracts", ".yaml", "contract") for c in args.contract
        ]
        if out:
            require_new(out, args.force, inputs=[model, *files])
        dataset = None
        if model.is_file() and (given := [key for key in _OF_LEROBOT if getattr(args, key)]):
            flag = given[0].replace("_", "-")
            raise Refusal(f"--{flag} is for a LeRobot checkpoint, and {model} is no folder.")
        try:
            if model.is_dir():
                from sim2real.cli.lerobot_import import import_checkpoint

                imported, dataset = import_checkpoint(model, args)
            else:
                imported = import_policy(
                    model,
                    files,
                    trust=lambda: require_trust(model, "TorchScript", args.trust),
                    rank=_rank,
                    robot=args.robot,
                    period=args.period,
                    ask=_ask if at_terminal() else None,
                )
        except Incomplete as incomplete:
            form = (out or Path(model.name)).with_suffix(".draft.yaml")
            raise Refusal(f"{incomplete} {_how_to_complete(incomplete, form)}") from None
        contract = imported.policy.contract
        if not out:
            stem = "act" if model.is_dir() else model.stem
            out = Path(Path(f"{contract.robot}_{stem}.onnx").name)
            require_new(out, args.force, inputs=[model, *files])
        write_atomically(out, imported.policy.model)
        _show(imported, out)
        report(
            {
                "policy": str(out),
                "sha256": imported.policy.sha256,
                "difference": imported.difference,
                "assumptions": imported.assumptions,
                "contract": contract.to_data(),
            }
        )
        robot = ["--robot", args.robot] if args.robot else []
        if not imported.profile:
            print(f"Next: draft '{contract.robot}' with sim2real robot init, and check with it.")
            return int(args.check)
        command, ok = ["check", str(out), *robot], True
        if contract.chunk:
            command += ["--against", str(dataset or "DATASET")]
            command += [f"--{k}={getattr(args, k)}" for k in _OF_LEROBOT[2:4] if getattr(args, k)]
        if args.check:
            print()
            policy, profile = Policy.load(out), imported.profile
            compared = compare(policy, profile, dataset, args) if dataset else ()
            report({"check": (verdict := check_and_record(policy, profile, compared=compared))})
            course = ["--course", "standard"] * task_of(policy).has_course
            command, ok = ["run", "--policy", str(out), *robot, *course], verdict["ok"]
        if ok:
            print(f"Next: {shlex.join(['sim2real', *command])}")
    return 0 if ok else 1


def _show(imported: "Imported", out: Path) -> None:
    from sim2real.policy.observation import Observer
    from sim2real.robot.camera_topics import raw_topic

    contract = imported.policy.contract
    print(f"Read {' and '.join(imported.sources)}.")
    for assumption in imported.assumptions:
        print(f"Assumed: {assumption}")
    print(f"{contract.robot}: {len(contract.driven)} joints at {1 / contract.period:g} Hz.")
    print(f"Actions: {', '.join(contract.action.joints or contract.joints)}.")
    print(f"Input: {Observer(contract).describe()}.")
    for name, camera in contract.all_cameras.items():
        looks = "{} × {}, {}, crop {}".format(*camera.size, camera.channels, camera.crop)
        print(f"Camera '{name}': {looks}, on {raw_topic(name)}." if name else f"Image: {looks}.")
    if chunk := contract.chunk:
        print(f"Chunks: {chunk.length} steps, {chunk.played} played, {chunk.delay:g} s late.")
    if contract.start_pose is not None:
        print(f"It first moves to {contract.start_pose.round(2).tolist()} rad.")
    match = imported.difference
    print(
        f"Wrote {out}."
        + ("" if match is None else f" Its actions match the original's to {match:.1g}.")
    )


def _how_to_complete(incomplete: "Incomplete", form: Path) -> str:
    from sim2real.files import write_atomically

    missing = incomplete.draft.missing
    if set(missing) <= _FLAGS.keys():
        return f"Give it with {', and '.join(_FLAGS[key] for key in missing)}."
    if not form.exists():  # It may be half filled in.
        write_atomically(form, incomplete.draft.form())
    return f"Fill in what is marked MISSING in {form}, and give that file to --contract."


def _rank(policy: "Policy", profile: "Profile", contracts: Sequence["Contract"]) -> list[float]:
    from sim2real.evaluate.check.verdict import rank_contracts

    return rank_contracts(policy, profile, contracts)


def _ask(key: str) -> Any:
    from sim2real.policy.importers.draft import EXAMPLES
    from sim2real.schema import parse_yaml

    typed = answer(f"No file gives '{key}', such as {EXAMPLES[key]}.\n{key}: ")
    return parse_yaml(f"{key}: {typed}", "Your answer")[key]
