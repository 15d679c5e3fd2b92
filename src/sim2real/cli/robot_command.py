"""Describe a new robot: 'robot init FILE' drafts its profile.

docs/new-robot.md goes from a description to a walking robot, and docs/profiles.md has the keys.
"""

import argparse
import itertools
import re
import shlex
import textwrap
from pathlib import Path
from typing import Any

from sim2real.cli.trust import add_trust_flag, require_trust
from sim2real.commandline.output import add_json_flag, reporting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    init = actions.add_parser(
        "init",
        help="draft a profile from a URDF, xacro or MJCF file",
        description="Draft a commented profile and a clean URDF beside it, and say what was "
        "guessed. No file is overwritten.",
    )
    add = init.add_argument
    add("file", metavar="FILE", type=Path, help="a URDF or MJCF, or with --trust a xacro file")
    add("-o", "--out", type=Path, default=Path(), help="a .yaml file or a folder (default: here)")
    add("--name", metavar="N", help="the robot's name (default: the one in FILE)")
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--weld", metavar="PATTERN", help="fix joints such as '*_wrist_*'; repeatable", **many)
    add("--arg", metavar="NAME:=VALUE", type=_argument, help="for xacro; repeatable", **many)
    add_trust_flag(init, "a xacro file")
    add_json_flag(init)


def _argument(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"\s*([^\s:=]+)\s*:?=(.*)", text, re.DOTALL)):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME:=VALUE")
    return match[1], match[2].strip()


def run(args: argparse.Namespace) -> int:
    from sim2real.robot.drafting.draft import draft_robot

    with reporting(args.json) as report:
        source, out = args.file.expanduser(), args.out.expanduser()
        draft = draft_robot(
            source,
            out,
            args.name,
            weld=args.weld,
            arguments=dict(args.arg),
            trust=lambda: require_trust(source, "xacro", args.trust),
        )
        draft.write()
        profile = draft.profile
        mass, height = profile.description.mass, profile.base_height(profile.keys.poses.stand)
        wheels = list(itertools.compress(profile.joints, profile.wheels))
        meshes = f", with its meshes in {draft.meshes_path}" if draft.meshes else ""
        print(f"Wrote {draft.path} and {draft.urdf_path}{meshes}.")
        build = "a fixed base" if profile.fixed_base else f"{height:.2f} m high"
        print(f"{profile.name}: {mass:.1f} kg, {len(profile.joints)} joints, {build}.")
        for title, names in (("Feet", profile.feet), ("Wheels", wheels)):
            if names:
                print(f"{title}: {', '.join(names)}.")
        for note in draft.notes:
            print(textwrap.fill(note, 100, initial_indent="- ", subsequent_indent="  "))
        print("Confirm each value marked GUESS before real motors move.")
        task = None if wheels else {2: "g1_walk", 4: "go2_walk"}.get(len(profile.feet))
        if profile.hand:
            task = "so101_pick_place" if profile.jaws else "so101_reach"
        if task:
            robot, out = shlex.quote(str(draft.path)), f"runs/{profile.name}"
            print(f"Next: sim2real train {task} --robot {robot} --out {out}")
        report(
            {
                "profile": str(draft.path),
                "urdf": str(draft.urdf_path),
                "meshes": draft.meshes_path and str(draft.meshes_path),
                "name": profile.name,
                "mass": mass,
                "joints": profile.joints,
                "feet": profile.feet,
                "wheels": wheels,
                "notes": draft.notes,
            }
        )
    return 0
