"""What an arm's bags offer to adapt to, with a part of each kind kept back to judge by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim2real.bags.log import Log, open_log
from sim2real.bags.options import LogOptions
from sim2real.errors import Refusal
from sim2real.evaluate.bag_report.observations import Observations
from sim2real.evaluate.gap.excerpts import Excerpt
from sim2real.evaluate.gap.footage import Footage, read_reel
from sim2real.evaluate.provenance import index_in
from sim2real.policy.runner import Policy

MOST_FRAMES, FEWEST_FRAMES, MOST_JUDGED = 4000, 60, 200
MOST_EXCERPTS = 60
HELD_OUT = 5  # One part in so many is kept back.
PIECE = 4.0  # s at the most, since a frame is nearly a copy of the one before


@dataclass(frozen=True)
class Experience:
    footage: Footage
    excerpts: list[Excerpt]


def read_experience(
    policy: Policy, logs: Sequence[Log], options: LogOptions | None = None
) -> tuple[Experience, Experience]:
    """That to learn from, and that to judge by. Of five bags or more, whole ones are kept back."""
    films, excerpts = [], []
    for log in logs:
        source = open_log(log.source, log.profile, options)
        camera, name = policy.contract.camera, policy.contract.workplace.first_camera
        if not (reel := read_reel(source, camera, _share(MOST_FRAMES, logs), name)):
            raise Refusal(
                f"{log.source} holds no images. Record the camera too, or name its topic with "
                "--topic camera/image_raw=TOPIC."
            )
        seen = Observations(policy.contract, log.profile, _share(MOST_EXCERPTS, logs))
        place = index_in(log.provenance, policy.sha256)
        with np.errstate(invalid="ignore", over="ignore"):
            for block in source.blocks():
                seen.add(block, source.period, place)
        films.append(reel.footage)
        excerpts.append(seen.excerpts.items)
    if (count := sum(map(len, films))) < FEWEST_FRAMES:
        raise Refusal(
            f"There are only {count} frames in {', '.join(log.source for log in logs)}. "
            "Record a minute or so, with the object in several places."
        )
    held = []
    sides: tuple[list[Excerpt], list[Excerpt]] = [], []
    for number, (film, own_excerpts) in enumerate(zip(films, excerpts, strict=True)):
        piece = min(PIECE, 1.001 * float(np.ptp(film.times)) / HELD_OUT) or PIECE
        whole = len(logs) >= HELD_OUT
        parts = np.full(len(film), number) if whole else (film.times - film.times[0]) // piece
        held.append(parts % HELD_OUT == HELD_OUT // 2)
        for index, excerpt in enumerate(own_excerpts):
            sides[(number if whole else index) % HELD_OUT == HELD_OUT // 2].append(excerpt)
    footage, back = Footage.join(films), np.concatenate(held)
    if not back.any():
        back = np.arange(len(back)) >= len(back) - len(back) // HELD_OUT
    judged = footage[back][:: -(-int(back.sum()) // MOST_JUDGED)]
    return Experience(footage[~back], sides[0]), Experience(judged, sides[1])


def _share(most: int, logs: Sequence[Log]) -> int:
    return max(2, most // len(logs) // 2 * 2)
