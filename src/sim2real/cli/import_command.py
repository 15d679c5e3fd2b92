"""Turn an ONNX or TorchScript policy from another tool into one self-describing ONNX file.

It finds the configs of rl_sar, legged_gym, unitree_rl_gym, unitree_rl_lab, unitree_rl_mjlab, mjlab,
holosoma and Isaac Lab by itself. What they lack is tried in simulation, or asked for.
TorchScript is code, and is loaded only with --trust. See docs/importing.md.
"""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.cli.trust import add_trust_flag, answer, at_terminal, require_trust
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require

if TYPE_CHECKING:
    from sim2real.policy.contract import Contract
    from sim2real.policy.importers.choosing import Incomplete
    from sim2real.policy.importers.convert import Imported
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile

_FLAGS = {"period": "--period, such as 0.02 for 50 Hz", "robot": "--robot"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="an exported network: ONNX or TorchScript")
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


def run(args: argparse.Namespace) -> int:
    require("onnx", "import", "Importing a policy")
    with reporting(args.json) as report:
        from sim2real import resources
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
        try:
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
            out = Path(Path(f"{contract.robot}_{model.stem}.onnx").name)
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
        if args.check:
            from sim2real.cli.check_command import check_and_record

            print()
            report({"check": (verdict := check_and_record(Policy.load(out), imported.profile))})
            command, ok = (
                ["run", "--policy", str(out), *robot, "--course", "standard"],
                verdict["ok"],
            )
        if ok:
            print(f"Next: {shlex.join(['sim2real', *command])}")
    return 0 if ok else 1


def _show(imported: "Imported", out: Path) -> None:
    from sim2real.policy.observation import Observer

    contract = imported.policy.contract
    print(f"Read {' and '.join(imported.sources)}.")
    for assumption in imported.assumptions:
        print(f"Assumed: {assumption}")
    print(f"{contract.robot}: {len(contract.driven)} joints at {1 / contract.period:g} Hz.")
    print(f"Actions: {', '.join(contract.action.joints or contract.joints)}.")
    print(f"Input: {Observer(contract).describe()}.")
    if camera := contract.camera:
        print("Image: {} × {}, {}, crop {}.".format(*camera.size, camera.channels, camera.crop))
    print(f"Wrote {out}. Its actions match the original's to {imported.difference:.1g}.")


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
