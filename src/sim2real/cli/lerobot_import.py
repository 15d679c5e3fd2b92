"""`import` of a LeRobot checkpoint: finding out what it does not say about itself."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.bags.lerobot.angles import Angles
from sim2real.bags.lerobot.dataset import Dataset
from sim2real.bags.lerobot.evidence import settle
from sim2real.bags.lerobot.info import is_dataset
from sim2real.cli.check_command import dataset_options
from sim2real.errors import Refusal
from sim2real.evaluate.check.beginnings import KEY, Beginnings
from sim2real.policy.importers.convert import Imported
from sim2real.policy.importers.lerobot.checkpoint import ACTION, STATE, Checkpoint
from sim2real.policy.importers.lerobot.convert import Setup, camera_names, convert
from sim2real.policy.importers.lerobot.normalization import Normalization
from sim2real.robot.lerobot_units import SO_JOINTS, calibrated_travels, counts_steps, joint_order
from sim2real.robot.profile import Profile
from sim2real.robot.workplace import USUAL


def import_checkpoint(folder: Path, args: argparse.Namespace) -> tuple[Imported, Path | None]:
    """With its dataset's folder, if that is at hand."""
    if args.contract or args.period:
        raise Refusal(
            "A LeRobot checkpoint takes --fps and --units. To change other keys, import it, and "
            "then import that file with --contract or --period."
        )
    checkpoint = Checkpoint(folder)
    normalization, notes = Normalization(checkpoint), list[str]()
    profile = Profile.load(args.robot) if args.robot else None
    found = args.dataset or next(filter(is_dataset, checkpoint.datasets()), None)
    if found:
        angles = Angles(Dataset(found), profile, dataset_options(args))
        if args.fps not in (None, angles.dataset.fps):
            raise Refusal(f"{found} has {angles.dataset.fps:g} frames a second. Leave --fps out.")
        names = camera_names(checkpoint, normalization)
        sizes = {names[key]: shape[1:] for key, shape in checkpoint.config.cameras.items()}
        setup, notes = _of_dataset(angles, sizes), angles.doubts
    else:
        setup = _as_told(checkpoint, normalization, profile, args, notes)
    if checkpoint.config.temporal_ensemble_coeff is not None:
        notes.append("In place of its temporal ensemble, each new chunk fades into the last.")
    sources = [str(path) for path in (checkpoint.path, found) if path]
    return Imported(
        convert(checkpoint, normalization, setup), setup.profile, sources, notes, None
    ), found


def _of_dataset(angles: Angles, cameras: dict[str, tuple[int, ...]]) -> Setup:
    dataset, beginnings = angles.dataset, Beginnings.of(angles)
    start = np.array(list(beginnings.pose.values())) if beginnings.pose else None
    task, notes = _simulated(angles, cameras), {KEY: beginnings.model_dump(mode="json")}
    sees_goal = bool(task) and dataset.rows(dataset.episodes[0]).goals is not None
    known = angles.profile, dataset.fps, angles.conversion, *angles.orders
    return Setup(*known, start, task, sees_goal, notes)


def _simulated(angles: Angles, cameras: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    """The keys by which `eval` scores it, if the dataset is of a task of ours."""
    origin = angles.dataset.origin
    if not (origin and origin.task and origin.goal):
        return {}
    workplace = origin.workplace or USUAL
    mounts = workplace.cameras or dict.fromkeys(list(cameras)[:1], angles.profile.keys.camera)
    sized = {
        name: mount.model_copy(update={"height": height, "width": width})
        for name, (height, width) in cameras.items()
        if (mount := mounts.get(name))
    }
    if len(sized) < len(cameras):
        return {}
    laid = workplace.model_copy(update={"cameras": sized}).model_dump(
        mode="json", exclude_none=True
    )
    return {"task": origin.task, "goal": origin.goal, "workplace": laid}


def _as_told(
    checkpoint: Checkpoint,
    normalization: Normalization,
    profile: Profile | None,
    args: argparse.Namespace,
    notes: list[str],
) -> Setup:
    names = args.joint_order or (SO_JOINTS if not profile or counts_steps(profile) else ())
    given = {
        "--robot, such as so101": profile,
        "--fps, such as 30": args.fps,
        "--units: degrees, range (-100 to 100) or radians": args.units,
        "--joint-order": names,
    }
    if missing := [flag for flag, value in given.items() if not value]:
        raise Refusal(
            f"{checkpoint.path} does not say its robot, rate and units, and the dataset that it "
            f"was trained on was not found. Give --dataset FOLDER, or else {'; '.join(missing)}."
        )
    assert profile
    order = joint_order(names, profile, "--joint-order")
    kept = normalization.samples(STATE) or normalization.samples(ACTION)
    usual = [values[order] for values in kept if values.shape == (len(names),)]
    travels = calibrated_travels(args.calibration, profile) if args.calibration else None
    states = np.array(usual, float) if usual else np.zeros((1, len(order)))
    conversion, doubts = settle(states, profile, args.units, travels, str(checkpoint.path))
    notes += doubts
    notes.append(
        "Without a dataset, it starts from the standing pose, and glides to its first action. "
        "Give --dataset to start where the demonstrations do."
    )
    return Setup(profile, args.fps, conversion, order, order)
