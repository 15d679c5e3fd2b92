"""Whether each servo is mounted as the description has it, judged by the angles that it reads."""

import math
from collections.abc import Iterator

import numpy as np

from sim2real.hardware.findings import Finding, ok, problem, warning
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

SLACK = math.radians(8)  # by which a joint that leans on its stop may lie outside its range
NEAR = math.radians(20)  # from a right angle, within which a finger that is laid flat comes
CURLED = 0.7  # rad, which is further than a finger bends backwards
QUARTER = math.pi / 2  # A horn has four holes.
PROCEDURE = "lay the hand flat, run `sim2real doctor` with --seconds 20, and curl each finger"


def named(profile: Profile, j: int) -> str:
    return f"{profile.joints[j]} (id {j})"


def misplaced(profile: Profile, seen: Array) -> Iterator[Finding]:
    """The joints that leave their range in (samples, joints) rad, each with the likely cause."""
    lower, upper = profile.motors.lower - SLACK, profile.motors.upper + SLACK
    for j in np.flatnonzero(((seen < lower) | (seen > upper)).any(axis=0)).tolist():
        own = seen[:, j]
        worst = own[np.maximum(lower[j] - own, own - upper[j]).argmax()]
        mirrored = lower[j] <= -own.max() and -own.min() <= upper[j]
        remount = "Mount it as the makers show"
        if mirrored and abs(own[0]) < NEAR:
            cause = f"It bends backwards: its servo or its finger is turned round. {remount}"
        elif abs(own[0]) > 1.5 * math.pi:
            cause = "Its count has passed a whole turn. Switch the hand off and on"
        elif mirrored:
            cause = f"Its finger is backwards, or its horn is turned. To tell which, {PROCEDURE}"
        else:
            cause = f"Its horn is likely on by the wrong holes, or its id is another's. {remount}"
        text = f"{named(profile, j)} reads {math.degrees(worst):.0f}°, where it cannot be"
        yield problem("mounting", f"{text}. {cause}.")


def judge_mounting(profile: Profile, seen: Array) -> Iterator[Finding]:
    """A horn that is off within its joint's range shows only beside others that lie flat."""
    yield from (problems := list(misplaced(profile, seen)))
    if problems:
        return
    first = seen[0]
    if (np.abs(first) < NEAR).mean() >= 0.75:
        for j in np.flatnonzero(np.abs(np.abs(first) - QUARTER) < NEAR).tolist():
            yield warning(
                "mounting",
                f"{named(profile, j)} reads {math.degrees(first[j]):.0f}°, and most others lie "
                "flat. If it does too, its horn is a quarter turn off: mount that anew.",
            )
    provable = profile.motors.lower - SLACK > -CURLED
    if left := int((provable & (seen.max(axis=0) < CURLED)).sum()):
        text = f"{left} joints were not seen to curl, and could be backwards. Once, {PROCEDURE}."
        yield warning("mounting", text)
    else:
        others = ", ".join(np.compress(~provable, profile.joints))
        yield ok("mounting", f"The fingers curl the right way. Compare {others} with --view.")
