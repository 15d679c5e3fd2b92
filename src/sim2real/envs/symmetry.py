"""The mirrors of all that symmetric networks read, from that of one frame."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.envs.episodes import Episodes
from sim2real.envs.mirror import MIRRORS, BodyMirror, Mirror
from sim2real.errors import Refusal
from sim2real.policy.observation import Observer

FIX = "Correct that, or set network.mirror to false."
_NO_BODY = BodyMirror(Mirror.same(0), Mirror.same(0))


def mirrors_of(
    env: Episodes[Any], frame: Mirror, action: Mirror, body: BodyMirror = _NO_BODY
) -> dict[str, Mirror]:
    """Those that `Recipe.mirrors` gives."""
    parts = [Mirror.same(0)]
    for name, term in env.config.privileged.items():
        if term not in MIRRORS:
            raise Refusal(f"The critic's term '{name}' is not marked as `mirrored`. {FIX}")
        parts.append(MIRRORS[term](body))
        if len(parts[-1]) != (size := term(env).shape[1]):
            sizes = f"{size} values, and its mirror {len(parts[-1])}"
            raise Refusal(f"The critic's term '{name}' has {sizes}. {FIX}")
    return {
        "actor": history_mirror(frame, env.observer),
        "critic": Mirror.join([frame, *parts]),
        "frame": frame,
        "privileged": Mirror.join(parts),
        "action": action,
        "value": Mirror.same(1),
    }


def frame_from(known: Mapping[str, Mirror], observer: Observer) -> Mirror:
    """The mirror of one frame, from that of each term that a task may observe."""
    terms = observer.contract.observation
    for term, size in zip(terms, observer.term_sizes, strict=True):
        if len(known.get(term.term, ())) != size:
            raise Refusal(f"This task cannot observe '{term.term}' so. It has {', '.join(known)}.")
    return Mirror.join([known[term.term] for term in terms])


def history_mirror(frame: Mirror, observer: Observer) -> Mirror:
    """The mirror of the network's whole input, in the contract's layout."""
    frames = Mirror.join([frame] * observer.contract.history.length)
    place = np.zeros(len(frames), np.intp)  # A term may keep fewer frames than the history has.
    place[observer.layout] = np.arange(len(observer.layout))
    return Mirror(place[frames.source[observer.layout]], frames.signs[observer.layout])
