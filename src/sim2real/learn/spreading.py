"""Running one training in several processes: those of `torchrun`, or one of ours for each core.

Python steps the task and much of the learner on one thread, so a process for each core, with its
share of the robots and averaged gradients, is faster than one process with a thread for each.
"""

import contextlib
import functools
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from sim2real.envs.cores import SHARING, cores, sharing
from sim2real.errors import Refusal
from sim2real.evaluate.workers import end_with_parent
from sim2real.files import write_atomically
from sim2real.learn.ranks import Ranks
from sim2real.learn.recipe import Recipe
from sim2real.learn.run import Status, train

PATIENCE = timedelta(minutes=5)  # with a process of ours that does not answer
REFUSAL = "refusal"  # the file in which such a process says why it left


class _Deserted(Refusal):
    """Another rank has left."""


def train_spread(
    task: Recipe,
    folder: Path,
    options: dict[str, Any],
    processes: int | None = None,
    device: str = "cpu",
    warp: bool = False,
    **own: Any,
) -> Status:
    """`train` with these `options` in every process. This one also gets its `own`.

    The networks are on the `device`, and with `warp` so is the physics.
    """
    processes = task.processes(processes, "warp" if warp else device)
    _device(device, 0)
    work = functools.partial(_train, task, folder, warp, **options)
    with spread(work, processes, device) as ranks:
        return work(ranks=ranks, **own)


def _train(task: Recipe, folder: Path, warp: bool, ranks: Ranks, **options: Any) -> Status:
    return train(task, folder, ranks=replace(ranks, warp=ranks.device if warp else None), **options)


@contextlib.contextmanager
def spread(work: Callable[..., object], processes: int, device: str = "cpu") -> Iterator[Ranks]:
    """Start `work(ranks=...)` in the other processes, and yield the ranks to do it with here.

    Under `torchrun` the others run the same program already, so none is started.
    """
    count = int(os.environ.get("WORLD_SIZE", "1"))
    if count > 1 or processes == 1:
        rank, local = (int(os.environ.get(name, "0")) for name in ("RANK", "LOCAL_RANK"))
        with _joined(rank, count, _device(device, local), "env://") as ranks:
            yield ranks
        return
    with tempfile.TemporaryDirectory() as folder, sharing(processes):
        place, spawn = Path(folder), multiprocessing.get_context("spawn")
        others = [
            spawn.Process(target=_follow, args=(work, rank, processes, device, place), daemon=True)
            for rank in range(1, processes)
        ]
        for other in others:
            other.start()
        try:
            with _joined(0, processes, _device(device, 0), f"file://{place}/ranks") as ranks:
                try:
                    yield ranks
                finally:
                    for other in others:
                        other.kill()
                        other.join()
        except _Deserted:
            if (place / REFUSAL).exists():
                raise Refusal((place / REFUSAL).read_text("utf-8")) from None
            raise


def _follow(work: Callable[..., object], rank: int, count: int, device: str, place: Path) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # The first rank decides when all stop.
    end_with_parent()
    joined = _joined(rank, count, _device(device, rank), f"file://{place}/ranks")
    with contextlib.suppress(_Deserted), joined as ranks:
        try:
            work(ranks=ranks)
        except Refusal as refusal:  # The first rank, which may not meet it, says it.
            write_atomically(place / REFUSAL, str(refusal))
            return
        signal.pause()  # Leaving first would look like dying.


@contextlib.contextmanager
def _joined(rank: int, count: int, device: str, place: str) -> Iterator[Ranks]:
    torch.set_num_threads(cores())
    if device != "cpu":
        torch.cuda.set_device(device)
    if count == 1:
        yield Ranks(device=device)
        return
    if count == int(os.environ.get(SHARING, "0")):  # All are on this machine.
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    # Unlike NCCL, gloo lets processes share a GPU, and the gradients are small.
    dist.init_process_group("gloo", place, PATIENCE, world_size=count, rank=rank)
    try:
        yield Ranks(rank, count, device)
    except RuntimeError as error:
        if "by peer" not in str(error):
            raise
        raise _Deserted(
            "A training process has ended. If it gave no cause, it may have lacked memory: "
            "go on with --resume and fewer processes."
        ) from None
    finally:
        dist.destroy_process_group()


def _device(kind: str, local_rank: int) -> str:
    if kind == "cpu":
        return kind
    if not (count := torch.cuda.device_count()):
        raise Refusal(
            "--device cuda needs an NVIDIA GPU and a CUDA build of torch, and torch sees no GPU. "
            "Leave --device out to train on the CPU."
        )
    return f"cuda:{local_rank % count}"
