"""The part that an emulator of an arm that gives way sets before it."""

import argparse

from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.contact.fixture import Fixture, numbered


def fixture_of(args: argparse.Namespace, profile: Profile) -> Fixture:
    """By the flags `--policy` and `--episode`, which have their defaults from then on."""
    args.policy, args.episode = args.policy or "panda_insert", args.episode or 0
    if args.episode < 0:
        raise Refusal(f"--episode is {args.episode}. Episodes are numbered from 0.")
    policy = Policy.load(args.policy)
    if not (part := policy.contract.part):
        raise Refusal(f"{policy.source} assembles nothing. Give --policy one that does.")
    policy.contract.require_fit(profile, policy.source)
    return numbered(part, policy.contract.goal.default, args.episode)
