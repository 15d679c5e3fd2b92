"""`--video`, of `eval` and `train`."""

import argparse
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from sim2real.errors import Refusal, require
from sim2real.files import require_new, write_atomically


def add_video_flag(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--video", metavar="FILE.mp4", type=Path, help=f"film {what}, with meshes")


def require_video(path: Path, force: bool) -> None:
    """Refuse before the long work."""
    if path.suffix.lower() != ".mp4":
        raise Refusal(f"A video is written as MP4, so end the name of {path} with .mp4.")
    require_new(path.expanduser(), force)
    for module in ("av", "PIL"):
        require(module, "video", "A video")


def require_renderer() -> None:
    from sim2real.sim.stage import open_stage

    open_stage([], (16, 16), 1.0).close()


def film_trained(
    policy: Path, robot: Path | None, twin: str | None, path: Path, force: bool
) -> None:
    """An episode on the nominal robot, which is none of those that `eval` plays."""
    from sim2real.commandline.arguments import profile_for
    from sim2real.evaluate.evaluation import Plan, evaluation_of
    from sim2real.policy.runner import Policy
    from sim2real.sim.parameters import TUNING
    from sim2real.sim.twin import Twin

    loaded, name = Policy.load(policy), policy.absolute().parent.name
    profile = profile_for(loaded, str(robot) if robot else None)
    identified = Twin.load(twin, profile) if twin else None
    evaluation = evaluation_of(Plan({name: loaded}, profile, twin=identified, stream=TUNING))
    scenario = evaluation.scenario(loaded, evaluation.engines[0], "nominal")
    video = evaluation.take(name, scenario, 0).video()
    require_new(path.expanduser(), force)  # A file may have come there during the training.
    write_atomically(path.expanduser(), video)


def apart(function: Callable[..., None], *arguments: Any) -> None:
    """In a process of its own, so that no graphics driver shares a training's, or can end it."""
    from sim2real.evaluate.workers import start_worker

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_worker) as pool:
        pool.submit(function, *arguments).result()
