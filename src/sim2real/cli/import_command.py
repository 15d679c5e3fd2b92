"""Turn an ONNX or TorchScript policy from another tool into one self-describing ONNX file.

It reads mjlab's metadata, unitree_rl_lab's deploy.yaml and Isaac Lab's env.yaml itself, and asks
for what they lack. TorchScript is code, and is loaded only with --trust. See docs/policies.md.
"""

import argparse
import shlex
from pathlib import Path
from typing import Any

from sim2real.cli.trust import add_trust_flag, answer, at_terminal, require_trust
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import require

_EXAMPLES = {
    "period": "0.02 for 50 Hz",
    "joints": "[FL_hip_joint, FR_hip_joint, ...], in the order of the actions",
    "default_pose": '{"*_hip_joint": 0, "*_thigh_joint": 0.8, "*_calf_joint": -1.5}',
    "kp": "25",
    "kd": "0.5",
    "observation": "[{term: angular_velocity, scale: 0.25}, projected_gravity, goal, ...]",
    "action": "{scale: 0.25}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="an exported network: ONNX or TorchScript")
    add(
        "--contract",
        metavar="YAML",
        action="append",
        default=[],
        help="a whole or partial contract, a deploy.yaml or an env.yaml; repeat it for several "
        "(default: what the model embeds, or the params/ folder of its run)",
    )
    add("-o", "--out", metavar="OUT.onnx", type=Path, required=True, help="the file to write")
    add("--robot", metavar="R", help="a profile, by name or path (default: the contract's, or go2)")
    add("--period", metavar="S", type=float, help="seconds between the policy's steps")
    add_trust_flag(parser, "a TorchScript file")
    add("--force", action="store_true", help="replace OUT.onnx if it exists")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    require("onnx", "import", "Importing a policy")
    with reporting(args.json) as report:
        from sim2real import resources
        from sim2real.files import require_new, write_atomically
        from sim2real.policy.importers.convert import import_policy
        from sim2real.policy.observation import Observer
        from sim2real.robot.profile import Profile

        model, out = args.model.expanduser(), args.out.expanduser()
        files = [
            resources.locate(c, "config/contracts", ".yaml", "contract") for c in args.contract
        ]
        require_new(out, args.force, inputs=[model, *files])
        imported = import_policy(
            model,
            files,
            trust=lambda: require_trust(model, "TorchScript", args.trust),
            profile=Profile.load(args.robot) if args.robot else None,
            period=args.period,
            ask=_ask if at_terminal() else None,
        )
        write_atomically(out, imported.policy.model)
        contract = imported.policy.contract
        print(f"Read {' and '.join(imported.sources)}.")
        for assumption in imported.assumptions:
            print(f"Assumed: {assumption}")
        print(f"{contract.robot}: {len(contract.joints)} joints at {1 / contract.period:g} Hz.")
        print(f"Input: {Observer(contract).describe()}.")
        if camera := contract.camera:
            print("Image: {} × {}, {}, crop {}.".format(*camera.size, camera.channels, camera.crop))
        print(f"Wrote {out}. Its actions match the original's to {imported.difference:.1g}.")
        robot = ["--robot", args.robot] if args.robot else []
        print(f"Next: {shlex.join(['sim2real', 'check', str(out), *robot])}")
        report(
            {
                "policy": str(out),
                "sha256": imported.policy.sha256,
                "difference": imported.difference,
                "assumptions": imported.assumptions,
                "contract": contract.to_data(),
            }
        )
    return 0


def _ask(key: str) -> Any:
    from sim2real.schema import parse_yaml

    example = f", such as {_EXAMPLES[key]}" if key in _EXAMPLES else ""
    typed = answer(f"No file gives '{key}'{example}.\n{key}: ")
    return parse_yaml(f"{key}: {typed}", "Your answer")[key]
