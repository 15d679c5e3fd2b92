"""A dataset as one robot's: joints in the profile's order, and in radians."""

import math

import numpy as np

from sim2real import resources
from sim2real.bags.lerobot import layout, origin
from sim2real.bags.lerobot.dataset import Dataset, Rows
from sim2real.bags.lerobot.episodes import Episode
from sim2real.bags.lerobot.evidence import settle
from sim2real.bags.options import LogOptions
from sim2real.errors import Refusal
from sim2real.robot.lerobot_units import Conversion, calibrated_travels, joint_name, joint_order
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

WEIGHED = 200  # episodes, from all over the dataset, that its units are told from
# LeRobot has one name for the SO-100 and the SO-101, and only the second is still made.
ROBOTS = {"so_follower": "so101", "so101_follower": "so101"}


class Angles:
    """Refuses units that it cannot tell, unless `options` has them."""

    def __init__(
        self, dataset: Dataset, profile: Profile | None = None, options: LogOptions | None = None
    ):
        """The profile is by default that of the robot which the dataset names."""
        self.dataset, self.profile = dataset, profile or _profile_of(dataset)
        self._options = options or LogOptions()
        self._states = self._order(dataset.state_names, layout.STATE)
        self._actions = self._order(dataset.action_names, layout.ACTION)
        self.doubts: list[str] = []
        """Sentences for the user."""
        self.conversion = self._noted(dataset.origin) if dataset.origin else self._told()

    @property
    def orders(self) -> tuple[list[int], list[int]]:
        """Where each of the profile's joints is among the states' columns, and the actions'."""
        return self._states, self._actions

    def ordered(self, episode: Episode) -> Rows:
        """Still in the dataset's units."""
        rows = self.dataset.rows(episode)
        if max(self._states) >= rows.states.shape[1] or max(self._actions) >= rows.actions.shape[1]:
            raise Refusal(f"{self.dataset.path} has too few joints. Check --robot.")
        return Rows(rows.states[:, self._states], rows.actions[:, self._actions], rows.goals)

    def rows(self, episode: Episode) -> Rows:
        rows, convert = self.ordered(episode), self.conversion.to_radians
        return Rows(convert(rows.states), convert(rows.actions), rows.goals)

    def _order(self, names: tuple[str, ...], feature: str) -> list[int]:
        options, source = self._options, f"{feature} of {self.dataset.path}"
        if not (names := names or options.order):
            raise Refusal(f"The columns of {source} have no names. Give them with --joint-order.")
        ours = {joint_name(theirs): joint for joint, theirs in options.names.items()}
        return joint_order([ours.get(joint_name(n), n) for n in names], self.profile, source)

    def _noted(self, own: origin.Origin) -> Conversion:
        path = self.dataset.path / origin.PATH
        if self._options.joint_units not in (None, own.units):
            raise Refusal(f"{path} says that the joints are in {own.units}. Leave --units out.")
        if self._options.calibration:
            self.doubts.append(f"{path} has the joints' scales, so --calibration was not used.")
        return own.conversion(self._order(own.joints, origin.PATH))

    def _told(self) -> Conversion:
        options, source = self._options, str(self.dataset.path)
        file = options.calibration
        travels = calibrated_travels(file, self.profile) if file else None
        conversion, self.doubts = settle(
            self._some_states(), self.profile, options.joint_units, travels, source
        )
        return conversion

    def _some_states(self) -> Array:
        episodes = self.dataset.episodes
        chosen = episodes[:: math.ceil(len(episodes) / WEIGHED)]
        states = np.concatenate([self.ordered(episode).states for episode in chosen])
        if not len(states := states[np.isfinite(states).all(axis=1)]):
            raise Refusal(f"No state of {self.dataset.path} is a number. Record it again.")
        return states


def _profile_of(dataset: Dataset) -> Profile:
    named = dataset.origin.robot if dataset.origin else dataset.robot_type or "unknown"
    name = ROBOTS.get(named, named)
    if name not in (path.stem for path in (resources.share() / "config/robots").glob("*.yaml")):
        raise Refusal(
            f"{dataset.path} is of the robot '{named:.60}', which sim2real does not ship. "
            "Give its profile with --robot."
        )
    return Profile.load(name)
