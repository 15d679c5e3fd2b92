"""Describe a new robot: 'robot init URDF' drafts its profile.

docs/new-robot.md goes from a URDF to a walking robot, and docs/profiles.md has the keys.
"""

import argparse
import shlex
import textwrap
from pathlib import Path

from sim2real.cli.trust import add_trust_flag, require_trust
from sim2real.commandline.output import add_json_flag, reporting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    init = actions.add_parser(
        "init",
        help="draft a profile from a URDF",
        description="Draft a commented profile and a clean URDF beside it, and say what was "
        "guessed. No file is overwritten.",
    )
    add = init.add_argument
    add("urdf", metavar="URDF", type=Path, help="a URDF, or with --trust a xacro file")
    add("-o", "--out", type=Path, default=Path(), help="a .yaml file or a folder (default: here)")
    add("--name", metavar="N", help="the robot's name (default: that of OUT or of the URDF file)")
    add_trust_flag(init, "a xacro file")
    add_json_flag(init)


def run(args: argparse.Namespace) -> int:
    from sim2real.robot.drafting.draft import draft_robot

    with reporting(args.json) as report:
        source, out = args.urdf.expanduser(), args.out.expanduser()
        draft = draft_robot(
            source, out, args.name, trust=lambda: require_trust(source, "xacro", args.trust)
        )
        draft.write()
        profile = draft.profile
        mass, height = profile.description.mass, profile.base_height(profile.keys.poses.stand)
        print(f"Wrote {draft.path} and {draft.urdf_path}.")
        print(f"{profile.name}: {mass:.1f} kg, {len(profile.joints)} joints, {height:.2f} m high.")
        print(f"Feet: {', '.join(profile.feet)}.")
        for note in draft.notes:
            print(textwrap.fill(note, 100, initial_indent="- ", subsequent_indent="  "))
        print("Confirm each value marked GUESS before real motors move.")
        if len(profile.feet) == 4:
            robot, out = shlex.quote(str(draft.path)), f"runs/{profile.name}"
            print(f"Next: sim2real train go2_walk --robot {robot} --out {out}")
        report(
            {
                "profile": str(draft.path),
                "urdf": str(draft.urdf_path),
                "name": profile.name,
                "mass": mass,
                "joints": profile.joints,
                "feet": profile.feet,
                "notes": draft.notes,
            }
        )
    return 0
