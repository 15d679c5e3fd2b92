"""Train a policy in batched MuJoCo, and write it to DIR/policy.onnx.

Ctrl-C keeps the policy so far, and --resume goes on from there. docs/tasks.md has the task keys,
and docs/manipulation.md those of an arm.
"""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sim2real.cli.interruptions import outliving_the_reader
from sim2real.cli.trust import add_trust_flag, require_trust
from sim2real.cli.video import add_video_flag, apart, film_trained, require_renderer, require_video
from sim2real.commandline.arguments import minutes, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import require
from sim2real.learn.prerequisites import prepare
from sim2real.nodes.signals import catching_signals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "task",
        metavar="TASK",
        help="a shipped task such as go2_walk or so101_reach, or a task file",
    )
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder for the run")
    add("--minutes", metavar="M", type=minutes, help="train this long (default: the task's)")
    add("--steps", metavar="N", type=whole(1), help="train for this many policy steps instead")
    add("--seed", metavar="S", type=whole(0), help="the seed (default: 0)")
    add("--robot", metavar="R", help="a profile, by name or path, in place of the task's")
    add("--twin", metavar="FILE", help="randomize around this twin, by its ranges")
    add("--robots", metavar="N", type=whole(2), help="how many at once (default: ppo.robots)")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="for the networks and the physics")
    add(
        "--physics",
        choices=("mujoco", "warp"),
        help="MuJoCo on the CPU, or MuJoCo Warp on the device (default: warp with cuda)",
    )
    add("--processes", metavar="N", type=whole(1), help="to spread over (default: one a core)")
    add("--resume", action="store_true", help="go on with the run in DIR")
    add(
        "--changed-terms",
        action="store_true",
        help="resume though the task's terms, their code, goals or curriculum have changed",
    )
    add_trust_flag(parser, "the Python files that the task names under 'terms'")
    add("--view", action="store_true", help="show the newest policy and its curves in a browser")
    add_video_flag(parser, "the finished policy")
    add("--force", action="store_true", help="replace the video if it exists")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    prepare()
    # Of the processes that torchrun starts, the first speaks for all.
    first = os.environ.get("RANK", "0") == "0"
    with outliving_the_reader(), reporting(args.json and first) as report:
        from sim2real.learn.recipe import Recipe

        task = Recipe.load(  # before torch, to refuse at once
            args.task,
            args.robot,
            args.twin,
            {"ppo": {"robots": args.robots}} if args.robots else None,
            trust=lambda path: require_trust(path, "Python", args.trust),
        )
        task.arguments += ("--robots", str(args.robots)) if args.robots else ()
        if args.video and first:
            require_video(args.video, args.force)
            apart(require_renderer)

        from sim2real.learn.checkpoint import Budget
        from sim2real.learn.folder import POLICY
        from sim2real.learn.progress import showing_progress
        from sim2real.learn.spreading import train_spread

        given = args.minutes or args.steps
        budget = Budget(minutes=args.minutes, steps=args.steps) if given else None
        options = {name: getattr(args, name) for name in ("seed", "resume", "changed_terms")}
        folder = args.out.expanduser()
        viewing = _viewing(folder, task.profile.path) if args.view and first else nullcontext()
        with viewing, catching_signals() as caught, showing_progress(first) as show:
            status = train_spread(
                task,
                folder,
                options | {"budget": budget},
                args.processes,
                args.device,
                args.physics == "warp" if args.physics else args.device == "cuda",
                watch=show,
                stop=lambda: bool(caught),
                kept=lambda place: print(f"Kept the finished run in {place}.", flush=True),
            )
        if not first:
            return 0
        policy, finished = folder / POLICY, status.progress >= 1
        if finished and not status.metrics:
            print(f"{policy} has spent its budget already. Raise --minutes or --steps to go on.")
        else:
            print(f"Wrote {policy} after {status.steps:,} steps in {status.seconds:.0f} s.")
        if not finished:
            print(f"Stopped at {status.progress:.0%}. To go on, repeat the command with --resume.")
        report(
            {
                "steps": status.steps,
                "seconds": status.seconds,
                "finished": finished,
                "policy": str(policy),
            }
        )
        if args.video:
            filmed = finished and _film(args, policy, task.profile.path)
            report({"video": str(args.video) if filmed else None})
            if finished and not filmed:
                return 1
    return 0 if finished else 128 + (caught[0] if caught else signal.SIGTERM)


def _film(args: argparse.Namespace, policy: Path, robot: Path | None) -> bool:
    print("Filming it.", flush=True)
    try:
        apart(film_trained, policy, robot, args.twin, args.video, args.force)
    except Exception as error:  # Whatever it is, the user must learn that the policy is whole.
        print(
            f"sim2real: {policy} is whole, but {args.video} was not written. {error} "
            "To film it without training again, repeat the command with --resume.",
            file=sys.stderr,
        )
        return False
    print(f"Wrote {args.video}.")
    return True


@contextmanager
def _viewing(folder: Path, robot: Path | None) -> Iterator[None]:
    """In a process of its own, so that it neither stalls the training nor can end it."""
    require("viser", "view", "The view")
    words = ["view", str(folder.absolute()), f"--robot={robot}", f"--parent={os.getpid()}"]
    with subprocess.Popen([sys.executable, "-P", "-m", "sim2real", *words]) as view:
        try:
            yield
        finally:
            view.terminate()
