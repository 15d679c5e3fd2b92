"""The twin of a robot, from all the logs that a fine-tuning is given."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from sim2real.adapt.identification.identify import identify
from sim2real.bags.log import Log
from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin
from sim2real.sim.twin_trust import POOR_REPLAY


def twin_from(
    given: Sequence[Log], profile: Profile, warn: Callable[[str], None], needed: bool
) -> tuple[Twin, str | None]:
    """Each log adds to what the earlier ones showed. Our own walks are fitted as one, last.

    Returns the twin, and any doubt about it. If none is `needed`, the field may stand in.
    """
    walks = [log for log in given if log.provenance and log.provenance.policy_sha256]
    logs = [log for log in given if all(log is not walk for walk in walks)]
    twin, doubt, refusals = None, None, []
    for log in [*logs, _joined(walks)] if walks else logs:
        try:
            found = identify(log, known=twin)
        except Refusal as refusal:
            refusals.append(refusal)
            continue
        twin = found.twin
        doubt = doubt or (POOR_REPLAY if found.poor else None)
        for sentence in found.warnings:
            warn(sentence)
    if twin is None and needed:
        raise refusals[0]
    for each in refusals:
        warn(f"Left out of the twin: {each}")
    if twin is None:
        warn("With no twin, the comparison is on field robots, and says little about yours.")
        doubt = "no twin could be identified from the bags"
    return twin or Twin.load_or_nominal(None, profile), doubt


def _joined(logs: Sequence[Log]) -> Log:
    if len(logs) == 1:
        return logs[0]
    return replace(
        logs[0],
        source=", ".join(log.source for log in logs),
        segments=tuple(segment for log in logs for segment in log.segments),
        digest=hashlib.sha256("".join(log.digest for log in logs).encode()).hexdigest(),
    )
