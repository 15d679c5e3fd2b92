"""The troubles and the sweeps, by name and for a robot."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sim2real.errors import Refusal, suggest
from sim2real.robot.profile import Profile
from sim2real.tasks.velocity.troubles import seen
from sim2real.tasks.velocity.troubles.held_out import HELD_OUT
from sim2real.tasks.velocity.troubles.trouble import Setup, Trouble

GROUPS = {"seen": seen.SEEN, "held_out": HELD_OUT}


def find_troubles(names: Sequence[str], profile: Profile) -> tuple[Trouble, ...]:
    """By their own names or a group's, with levels for this robot's size and mass."""
    groups = {"all": (*seen.SEEN, *HELD_OUT), **GROUPS}
    return tuple(trouble.scaled(profile) for trouble in _chosen(names, groups, "trouble"))


def group_of(trouble: Trouble) -> str:
    return next(name for name, own in GROUPS.items() if trouble.name in (t.name for t in own))


def find_sweeps(names: Sequence[str], profile: Profile) -> tuple[Trouble, ...]:
    """Their first level is the nominal robot's own."""
    # In shares of the robot's own mass, so that the range suits a robot of any size.
    loads = [round(share * profile.description.mass, 1) for share in (0.125, 0.25, 0.5, 0.75, 1)]
    sweeps = (
        Trouble("delay", "ms", 0, (0, 10, 20, 30, 40, 60, 80), seen.delay),
        Trouble("payload", "kg", 0, (0, *loads), _payload),
        Trouble("friction", "", 1, (1, 0.6, 0.4, 0.3, 0.2, 0.1), seen.slippery),
        Trouble("strength", "%", 100, (100, 80, 65, 50, 40, 30), _strength),
        Trouble("push", "m/s", 0, (0, 0.5, 1, 1.5, 2, 3), _push),
    )
    return _chosen(names, {"all": sweeps}, "sweep")


def _chosen(
    names: Sequence[str], groups: Mapping[str, tuple[Trouble, ...]], kind: str
) -> tuple[Trouble, ...]:
    known = {**groups, **{trouble.name: (trouble,) for trouble in groups["all"]}}
    chosen: list[Trouble] = []
    for name in names:
        if (own := known.get(name.lower().replace("-", "_"))) is None:
            raise Refusal(f"There is no {kind} '{name}'. {suggest(name, known)}")
        chosen += own
    return tuple(trouble for trouble in groups["all"] if trouble in chosen)


def _payload(setup: Setup, kg: float) -> Setup:
    return setup.having(payload=kg)


def _strength(setup: Setup, percent: float) -> Setup:
    return setup.having(strength=setup.parameters.strength * percent / 100)


def _push(setup: Setup, speed: float) -> Setup:
    return replace(setup, parameters=replace(setup.parameters, push=speed))
