"""The refusal of a log whose joints are mixed up, with the options that would mend it."""

from itertools import takewhile

from sim2real.adapt.identification.trace import Rows
from sim2real.bags.log import Log
from sim2real.errors import Refusal
from sim2real.robot.profile import Profile


class WrongOrder(Refusal):
    """No twin is fitted, since it would take the mix-up for the robot's own faults."""


def wrong_order(log: Log, order: Rows, evidence: str, targets_only: bool = False) -> WrongOrder:
    joints = log.profile.joints
    holders = [joints[index] for index in order]
    ours, theirs = _by_leg(log.profile, [*joints], holders)
    pairs = [f"its {held} is {own}" for own, held in zip(ours, theirs, strict=True) if own != held]
    what = "targets" if targets_only else "joints" if len(ours) == len(joints) else "legs"
    if log.order:
        (meant,) = _by_leg(log.profile, [joints[holders.index(joint)] for joint in log.order])
        flags = f"--joint-order {','.join(meant)}"
    else:
        moved = (pair for pair in enumerate(order) if pair[0] != pair[1])
        flags = " ".join(f"--joint {joints[a]}={log.names[b]}" for a, b in moved)
    fix = f"Read it with {flags}"
    if targets_only:  # Both options move the positions too, unless only those have names.
        unnamed = f" If only the targets have no names, give {flags}" if log.order else ""
        fix = f"Put them in the positions' order.{unnamed}"
    return WrongOrder(
        f"The {what} of {log.source} seem swapped: {', '.join(pairs)}. In that order {evidence}. "
        f"{fix}"
    )


def _shared_start(names: list[str]) -> str:
    columns = map(set, zip(*names, strict=False))
    return "".join(letters.pop() for letters in takewhile(lambda own: len(own) == 1, columns))


def _by_leg(profile: Profile, *lists: list[str]) -> list[list[str]]:
    """With each leg's joints as the beginning that they share, if all lists keep legs whole."""
    chains = [[joint.name for joint in profile.description.chain(foot)] for foot in profile.feet]
    legs = {tuple(chain): _shared_start(chain).rstrip("_") for chain in chains}
    size = len(chains[0]) if chains else 1
    short = [
        [legs.get(tuple(names[start : start + size]), "") for start in range(0, len(names), size)]
        for names in lists
    ]
    # As --joint-order reads them.
    spelled = [[j for leg in own for j in profile.joints if j.startswith(leg)] for own in short]
    return short if spelled == [*lists] and all(map(all, short)) else [*lists]
