"""The ranges that training draws its robots from, and how they open during a run."""

from dataclasses import replace
from typing import Any

import numpy as np

from sim2real import schema
from sim2real.envs.curriculum import Staircase
from sim2real.envs.keys import RandomizationKeys
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import SHARES, Noise, Ranges
from sim2real.robot.state import Array
from sim2real.sim import parameters
from sim2real.sim.parameters import DRAWN, Parameters
from sim2real.sim.twin import Twin, bounds_of

ENDS = ("low", "high")


def training_ranges(profile: Profile, keys: RandomizationKeys, twin: Twin | None = None) -> Ranges:
    """The smallest ranges that hold the nominal robot, the widened field and the task's own.

    A twin's ranges take the place of all three, for each quantity that it has a range of.
    """
    nominal = parameters.nominal(profile)
    field = profile.keys.field if keys.field else Ranges()
    own = keys.ranges
    data: dict[str, Any] = {"push": max(field.push, own.push)}
    data["noise"] = {
        name: max(getattr(field.noise, name), getattr(own.noise, name))
        for name in Noise.model_fields
    }
    for name in DRAWN:
        centre, sources = getattr(nominal, name), [(field, keys.widen), (own, 0.0)]
        if twin and getattr(twin.ranges, name) is not None:
            centre, sources = getattr(twin.parameters, name), [(twin.ranges, keys.widen)]
        low = high = centre
        for ranges, widen in sources:
            if getattr(ranges, name) is not None:
                least, most = bounds_of(ranges, name, centre).T
                margin = widen * (most - least)
                low = np.minimum(low, np.maximum(least - margin, _floor(least)))
                high = np.maximum(high, most + margin)
        if keys.automatic:
            reach = keys.automatic.reach
            low = np.maximum(centre + reach * (low - centre), _floor(low))
            high = centre + reach * (high - centre)
        pairs = np.stack([low, np.minimum(high, 1) if name in SHARES else high], axis=-1).round(9)
        # Axes share one range unless a twin tells them apart.
        data[name] = (
            pairs[0] if pairs.shape == (3, 2) and (pairs == pairs[0]).all() else pairs
        ).tolist()
    return schema.validate(Ranges, data, "randomization", profile.joints)


def _floor(low: Array) -> Array:
    """A mass, a friction or a delay must not widen to zero or below."""
    return np.where(low >= 0, low / 2, -np.inf)


class Randomizer:
    """Draws each episode's robot, from as much of the ranges as is open.

    With automatic domain randomization (Akkaya et al., 2019), some episodes put one quantity on
    one of its bounds, and that bound moves out while the policy copes there.
    """

    def __init__(
        self,
        profile: Profile,
        keys: RandomizationKeys,
        ranges: Ranges,
        centre: Parameters,
        start: float,
        robots: int,
    ):
        self._profile, self._keys, self._ranges, self._centre = profile, keys, ranges, centre
        self._offsets = {}
        for name in DRAWN:
            value = getattr(centre, name)
            if (offsets := bounds_of(ranges, name, value) - value[..., None]).round(9).any():
                self._offsets[name] = offsets
        self._bounds = [
            (name, end)
            for name, offsets in self._offsets.items()
            for end in (0, 1)
            if keys.automatic and offsets[..., end].round(9).any()
        ]
        automatic = keys.automatic
        self.staircase = Staircase(
            [f"{name}_{ENDS[end]}" for name, end in self._bounds],
            start / automatic.reach if automatic else 1.0,
            automatic.rate if automatic else 0.0,
            robots,
        )

    def open_bounds(self, difficulty: float) -> dict[str, Array]:
        """(..., 2) for each quantity that varies. Automatic ranges pay `difficulty` no heed."""
        shares = {name: np.full(2, float(difficulty)) for name in self._offsets}
        for (name, end), share in zip(self._bounds, self.staircase.shares, strict=True):
            shares[name][end] = share
        return {
            name: getattr(self._centre, name)[..., None] + shares[name] * offsets
            for name, offsets in self._offsets.items()
        }

    def reached(self, difficulty: float) -> dict[str, Any]:
        """The ranges that are open, as plain data with the keys of a profile's `field`."""
        bounds = {
            name: pairs.round(9).tolist() for name, pairs in self.open_bounds(difficulty).items()
        }
        return self._ranges.model_dump(mode="json") | bounds

    def latest(self) -> Ranges:
        """The ranges, with room for the delays of rare robots too."""
        reach, bounds = self._keys.rare.reach, self.open_bounds(1.0)
        names = {"delay", "sensor_delay"} & reach.keys() & bounds.keys()
        far = {name: tuple(self._beyond(name, bounds[name], reach[name])) for name in names}
        return self._ranges.model_copy(update=far)

    def _beyond(self, name: str, bounds: Array, reach: Any) -> Array:
        """(..., 2) bounds, so many times as far from the centre, as far as they stay possible."""
        centre, low = getattr(self._centre, name)[..., None], bounds[..., :1]
        far = np.maximum(centre + reach * (bounds - centre), _floor(low) / 2)
        return np.minimum(far, 1) if name in SHARES else far

    def _rare(
        self, name: str, usual: Array, bounds: Array, reach: float, random: np.random.Generator
    ) -> Array:
        """One robot's value. Of many joints one or a few go far, or else all go less far."""
        spoilt, reach = np.ones(usual.shape, bool), random.uniform(1, reach)
        if usual.shape == (len(self._profile.joints),):
            count = random.choice([1, 3, len(usual)])
            spoilt = random.permutation(len(usual)) < count
            reach = 1 + (reach - 1) * (0.5 if spoilt.all() else 1)
        below, above = np.abs(bounds - getattr(self._centre, name)[..., None]).T
        low, high = self._beyond(name, bounds, reach).T
        lower = random.random(usual.shape) * (below**2 + above**2) < below**2
        return np.where(spoilt, np.where(lower, low, high), usual)

    def draw(
        self,
        robots: np.ndarray,
        difficulty: float,
        random: np.random.Generator,
        severity: float = 1.0,
    ) -> Parameters:
        keys, count, bounds = self._keys, len(robots), self.open_bounds(difficulty)
        drawn = parameters.draw(
            self._profile, self._ranges.model_copy(update=bounds), random, count
        )
        # Independent draws of many quantities never come near the centre in all of them at once.
        kept = np.where(random.random(count) < keys.near_nominal, random.random(count) ** 2, 1.0)
        values = {}
        for name in bounds:
            centre = getattr(self._centre, name)
            values[name] = centre + ((getattr(drawn, name) - centre).T * kept).T
        for name, reach in keys.rare.reach.items():
            for row in np.flatnonzero(
                random.random(count) < keys.rare.share * severity * (name in bounds)
            ):
                own = values[name][row], bounds[name], 1 + severity * (reach - 1)
                values[name][row] = self._rare(name, *own, random)
        testing = np.full(count, -1)
        if keys.automatic and self._bounds:
            chosen = random.integers(len(self._bounds), size=count)
            testing = np.where(random.random(count) < keys.automatic.share, chosen, -1)
        for row in np.flatnonzero(testing >= 0):
            name, end = self._bounds[testing[row]]
            values[name][row] = bounds[name][..., end]
        self.staircase.testing[robots] = testing
        return replace(drawn, **values)
