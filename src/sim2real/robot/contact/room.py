"""Whether an arm can work on a part at all."""

from sim2real.errors import Refusal
from sim2real.robot.contact.part import Part
from sim2real.robot.profile import Profile
from sim2real.robot.region import Region

UPRIGHT = 0.9999  # the cosine of 0.8°


def require_room(part: Part, region: Region | None, profile: Profile, source: str) -> None:
    """The `region` holds the places at which its hole may be said to be."""
    keys, hand = profile.compliance, profile.hand
    if not (keys and hand):
        raise Refusal(
            f"{source} assembles by feel, and '{profile.name}' does not give way. "
            "Add the key 'compliance' to its profile: see docs/contact.md."
        )
    assert region
    pose = hand.pose(profile.keys.poses.stand)
    if -pose[2, 2] < UPRIGHT:
        raise Refusal(
            f"{source} works straight down, and in poses.stand the z axis of the hand of "
            f"'{profile.name}' does not point there. Correct that pose, or hand.rpy."
        )
    if pose[2, 3] < region.height[1] + part.start:
        raise Refusal(
            f"In poses.stand the tool is below a hole that {source} may be sent to. "
            f"Raise it to {region.height[1] + part.start:.3f} m or more."
        )
    if (thread := part.thread) and thread.torque + thread.tolerance > keys.pull[1]:
        raise Refusal(
            f"{source} tightens to {thread.torque:g} N·m, which would turn the hand. Raise the "
            f"second of compliance.pull to {thread.torque + thread.tolerance:g} or more."
        )
