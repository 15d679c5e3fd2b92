"""The policies that a user names."""

from collections.abc import Sequence

from sim2real.errors import Refusal
from sim2real.nodes.settings import shipped_policy
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile

MOST_POLICIES = 16


def load_policies(names: Sequence[str], profile: Profile) -> list[Policy]:
    """The shipped one, if none is named."""
    if len(names) > MOST_POLICIES:
        raise Refusal(f"{len(names)} policies are given. Give at most {MOST_POLICIES}.")
    return [Policy.load(name) for name in [*filter(None, names)] or [shipped_policy(profile)]]
