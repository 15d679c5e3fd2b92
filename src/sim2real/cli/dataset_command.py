"""Write a LeRobot dataset, from bags or from simulated episodes of a teacher.

The teacher is a task's script, or a trained policy. Only its successes are kept.
See docs/datasets.md.
"""

import argparse
import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.bags.options import JOINT_UNITS
from sim2real.cli.trust import add_trust_flag, require_trust
from sim2real.commandline.arguments import profile_for, whole
from sim2real.commandline.output import add_json_flag, progress_bar, reporting
from sim2real.errors import Refusal
from sim2real.files import require_unused

if TYPE_CHECKING:
    from sim2real.evaluate.teaching import Teacher

EPISODES = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", metavar="TASK", help="simulate its script: a shipped name or a task file")
    add("--policy", metavar="POLICY", help="simulate this policy at its own task")
    add("-o", "--out", metavar="FOLDER", type=Path, required=True, help="a new folder")
    add("--robot", metavar="R", help="a profile, by name or path (default: the source's own)")
    add("--fps", type=whole(5, 100), default=30, help="rows a second (default: 30)")
    add(
        "--units",
        choices=JOINT_UNITS,
        default="degrees",
        help="of the joints; range is -100 to 100 (default: degrees)",
    )
    add("--calibration", metavar="FILE", help="scale the gripper and a range as on this arm")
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


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bags.lerobot.writer import write_dataset
        from sim2real.robot.lerobot_units import Conversion, calibrated_travels

        if bool(args.task) + bool(args.policy) != 1:
            raise Refusal("Give one source of episodes: bags, --task or --policy.")
        require_unused(out := args.out.expanduser(), "folder")
        shown = teacher = _teacher(args)
        shown.instruction = args.instruction or shown.instruction
        travels = calibrated_travels(args.calibration, shown.profile) if args.calibration else None
        conversion = Conversion.of(shown.profile, args.units, travels)
        with progress_bar("Episodes") as show:
            total = teacher.request.episodes
            written = write_dataset(
                out, shown, conversion, not args.images, lambda done: show(done, total)
            )
        cameras = ", ".join(f"{name} ({w} × {h})" for name, (w, h) in written.cameras.items())
        print(
            f"Wrote {out}: {written.episodes} episodes, {written.frames:,} frames at {args.fps} "
            f"fps, in {args.units}, with {cameras or 'no camera'}."
        )
        if teacher:
            tried = written.episodes + teacher.failed
            print(f"Of {tried} simulated episodes, {teacher.failed} failed and were left out.")
        if written.goals:
            print("The goals vary, so each row has its own as observation.environment_state.")
        report({"dataset": str(out), **vars(written), "failed": teacher.failed if teacher else 0})
    return 0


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


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)[x×,](\d+)", text)):
        raise argparse.ArgumentTypeError(
            f"expected a width and height such as 128x96, not '{text}'"
        )
    width, height = map(whole(16, 1920), sides.groups())
    return width, height
