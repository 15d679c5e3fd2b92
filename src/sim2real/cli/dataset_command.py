"""Write a LeRobot dataset, from bags or from simulated episodes of a teacher.

The teacher is a task's script, or a trained policy. Only its successes are kept.
See docs/datasets.md.
"""

import argparse
import functools
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.bags.options import JOINT_UNITS, LogOptions, add_log_arguments
from sim2real.cli.trust import add_trust_flag, require_trust
from sim2real.commandline.arguments import profile_for, whole
from sim2real.commandline.output import add_json_flag, progress_bar, reporting
from sim2real.errors import Refusal
from sim2real.files import require_unused

if TYPE_CHECKING:
    from sim2real.evaluate.recorded_episodes import RecordedEpisodes
    from sim2real.evaluate.teaching import Teacher

EPISODES = 50
SIMULATING = ("episodes", "seed", "size", "engine", "twin")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bags", metavar="BAG", type=Path, nargs="*", help="recordings of an arm")
    add("--task", metavar="TASK", help="simulate its script: a shipped name or a task file")
    add("--policy", metavar="POLICY", help="simulate this policy at its own task")
    add("-o", "--out", metavar="FOLDER", type=Path, required=True, help="a new folder")
    add("--robot", metavar="R", help="a profile, by name or path (default: the source's own)")
    add("--fps", type=whole(5, 100), default=30, help="rows a second (default: 30)")
    add(
        "--units",
        dest="written_units",
        choices=JOINT_UNITS,
        default="degrees",
        help="of the joints; range is -100 to 100 (default: degrees)",
    )
    add(
        "--calibration",
        dest="arm",
        metavar="FILE",
        help="scale the gripper and a range as LeRobot does on this arm: a path, or its id",
    )
    add(
        "--camera",
        dest="cameras",
        type=_camera,
        action="append",
        default=[],
        metavar="NAME=TOPIC",
        help="a camera of the bags; repeatable (default: all that sim2real recorded)",
    )
    add("--images", action="store_true", help="store lossless images, and not video")
    add("--instruction", metavar="TEXT", help="what the arm does, for models that read it")
    add_json_flag(parser)
    add = parser.add_argument_group("simulating").add_argument
    add("--episodes", metavar="N", type=whole(1, 10**6), help=f"to keep (default: {EPISODES})")
    add("--seed", type=whole(0, 2**32), help="(default: 0)")
    add("--size", metavar="WxH", type=_size, help="of every frame (default: each camera's own)")
    add("--engine", help="mujoco (the default) or pybullet. It draws, and simulates a policy.")
    add("--twin", metavar="FILE", help="draw the robots around this identified one")
    add_trust_flag(parser, "the Python files that the task names")
    add_log_arguments(parser, datasets=False)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bags.lerobot.writer import write_dataset
        from sim2real.robot.lerobot_units import Conversion, calibrated_travels

        if sum(map(bool, (args.bags, args.task, args.policy))) != 1:
            raise Refusal("Give one source of episodes: bags, --task or --policy.")
        require_unused(out := args.out.expanduser(), "folder")
        recorded, teacher = (_recorded(args), None) if args.bags else (None, _teacher(args))
        shown = recorded or teacher
        assert shown
        shown.instruction = args.instruction or shown.instruction
        travels = calibrated_travels(args.arm, shown.profile) if args.arm else None
        conversion = Conversion.of(shown.profile, args.written_units, travels)
        with progress_bar("Episodes") as show:
            written = write_dataset(out, shown, conversion, not args.images, show)
        cameras = ", ".join(f"{name} ({w} × {h})" for name, (w, h) in written.cameras.items())
        print(
            f"Wrote {out}: {written.episodes} episode{'s' * (written.episodes > 1)}, "
            f"{written.frames:,} frames at {args.fps} fps, in {conversion.units}, "
            f"with {cameras or 'no camera'}."
        )
        if teacher:
            tried = written.episodes + teacher.failed
            print(f"Of {tried} simulated episodes, {teacher.failed} failed and were left out.")
        if written.goals:
            print(
                "The goals vary, so each row has its own, as observation.environment_state. "
                "For a policy that is told no goal, give the task one fixed area.goal."
            )
        report({"dataset": str(out), **vars(written), "failed": teacher.failed if teacher else 0})
        report({"warnings": recorded.warnings if recorded else []})
    return 0


def _recorded(args: argparse.Namespace) -> "RecordedEpisodes":
    from sim2real.evaluate.recorded_episodes import RecordedEpisodes
    from sim2real.robot.profile import Profile

    if given := [f"--{name}" for name in SIMULATING if getattr(args, name) is not None]:
        raise Refusal(f"Bags are written whole, as they are. Leave out {', '.join(given)}.")
    paths = list(dict.fromkeys(path.expanduser() for path in args.bags))
    profile, options = args.robot and Profile.load(args.robot), LogOptions.from_arguments(args)
    recorded = RecordedEpisodes(paths, profile, options, args.fps, dict(args.cameras))
    for sentence in recorded.warnings:
        print(f"Warning: {sentence}", file=sys.stderr)
    return recorded


def _teacher(args: argparse.Namespace) -> "Teacher":
    from sim2real.evaluate.task import TASKS, Task, resolve, task_of
    from sim2real.evaluate.teaching import Request
    from sim2real.learn.recipe import Recipe
    from sim2real.policy.runner import Policy
    from sim2real.sim.twin import Twin

    def teaching(task: Task, name: str) -> "type[Teacher]":
        if not task.demonstrations:
            raise Refusal(f"The task of {name} gives no demonstrations. Choose an arm's task.")
        found: type[Teacher] = resolve(task.demonstrations)
        return found

    if args.cameras or LogOptions.from_arguments(args) != LogOptions():
        raise Refusal(
            "--camera and the options for logs are for bags. Leave them out: a task's file names "
            "its cameras."
        )
    episodes, engine = args.episodes or EPISODES, args.engine or "mujoco"
    request = Request(episodes, args.fps, args.seed or 0, engine, args.size)
    if args.policy:
        policy = Policy.load(args.policy)
        profile = profile_for(policy, args.robot)
        twin = Twin.load(args.twin, profile) if args.twin else None
        return teaching(task_of(policy), args.policy).of_policy(policy, profile, twin, request)

    trust = functools.cache(lambda path: require_trust(path, "Python", args.trust))

    def load(changes: dict[str, Any]) -> Recipe:
        return Recipe.load(args.task, args.robot, args.twin, changes, trust)

    return teaching(TASKS.find(load({}).contract.task_name), args.task).of_task(load, request)


def _camera(text: str) -> tuple[str, str]:
    if not (pair := re.fullmatch(r"([A-Za-z][A-Za-z0-9_]{0,39})=(.+)", text)):
        raise argparse.ArgumentTypeError(f"expected such as front=/usb_cam/image_raw, not '{text}'")
    return pair[1], pair[2]


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)[x×,](\d+)", text)):
        raise argparse.ArgumentTypeError(
            f"expected a width and height such as 128x96, not '{text}'"
        )
    width, height = map(whole(16, 1920), sides.groups())
    return width, height
