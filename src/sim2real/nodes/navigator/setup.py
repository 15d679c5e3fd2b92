"""Which of a run's policies navigates."""

from dataclasses import replace

from sim2real.errors import Refusal, require
from sim2real.nodes.options import Options
from sim2real.policy.runner import Policy
from sim2real.policy.stored_contract import load_contract
from sim2real.robot.profile import Profile
from sim2real.runtime.navigation.learned import walker_for

COURSE_WORLD = "clutter:0"


def take_navigator(
    options: Options, profile: Profile, simulated: bool
) -> tuple[Options, Policy | None]:
    """The options with only the policies that drive motors, and the one that commands those."""
    names = [name for name in (options.policy, *options.other_policies) if name]
    own = [name for name in names if load_contract(name).navigates]
    if len(own) > 1:
        raise Refusal(f"{own[0]} and {own[1]} both navigate. Give one of them.")
    if own or options.navigate:
        require("scipy", "navigate", "Navigation")
    if not own:
        if options.navigate and options.course:
            raise Refusal("A course gives goals of its own. Leave out navigate or course.")
        return options, None
    navigator = Policy.load(own[0])
    navigator.contract.require_fit(profile, navigator.source)
    first, *others = [name for name in names if name not in own] or [walker_for(navigator)]
    world = options.world or (COURSE_WORLD if simulated and options.course else "")
    walkers = replace(options, policy=first, other_policies=tuple(others))
    return replace(walkers, navigate=True, world=world), navigator
