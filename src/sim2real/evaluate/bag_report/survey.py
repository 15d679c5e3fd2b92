"""One pass over a recording, and what it finds worth the reader's attention."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real.bags.bag_source import BagSource
from sim2real.bags.options import CAMERA_ROLE
from sim2real.bags.segment import Columns
from sim2real.bags.source import Source
from sim2real.errors import Refusal
from sim2real.evaluate.bag_report.contact import ContactPlots
from sim2real.evaluate.bag_report.distances import Distances
from sim2real.evaluate.bag_report.events import Events
from sim2real.evaluate.bag_report.flight import FlightPlots
from sim2real.evaluate.bag_report.gait import Gait
from sim2real.evaluate.bag_report.joints import Diagnosis, LastMotion, compared
from sim2real.evaluate.bag_report.motion import AT_LIMIT, Motion
from sim2real.evaluate.bag_report.observations import Observations
from sim2real.evaluate.bag_report.sensors import Sensors
from sim2real.evaluate.bag_report.timing import Timing, frame_ages
from sim2real.evaluate.gap.footage import read_reel
from sim2real.evaluate.gap.measure import IMAGES, Gap
from sim2real.evaluate.policy_replay import UNDER_POLICY
from sim2real.evaluate.provenance import (
    index_in,
    loaded_in,
    recorded_contract,
    recorded_limits,
    recorded_policy,
)
from sim2real.policy.runner import Policy

NOTABLE = 0.01  # share of the time at a limit, clamped, or outside a training range
FAR = 2.5  # standard deviations
MARGIN = 1.5  # s shown on either side of the action
MOST_NAMED = 4
MOST_FRAMES = 200


class Survey:
    """Observations are those of `policy`, or else of the policy that the bag names."""

    def __init__(self, source: Source, policy: Policy | None = None):
        self.source, profile, about = source, source.profile, source.provenance
        contract = policy.contract if policy else recorded_contract(about, str(source.path))
        self.sha256 = policy.sha256 if policy else about.policy_sha256 if about else ""
        place = index_in(about, self.sha256)
        self.own_policy = place is not None
        if len(names := [each.name for each in loaded_in(about)]) > 1 and place is not None:
            source.warn(
                f"The run had the policies {', '.join(names)}. Observations and the gap to "
                f"simulation cover the steps of {names[place]} alone. Choose another with --policy."
            )
        if contract:
            contract.require_fit(
                profile, policy.source if policy else f"The policy of {source.path}"
            )
        self.motion = Motion(recorded_limits(about, profile).torque, profile.lever)
        self.events, self.sensors, timing = Events(), Sensors(profile), Timing()
        plots = FlightPlots if profile.rotors else ContactPlots if profile.compliance else None
        self.own = plots and plots(profile)
        """The plots of a robot whose joints follow no targets of their own."""
        self.observations = Observations(contract, profile) if contract and not plots else None
        self.gait = Gait(profile)
        self.samples = self.invalid = 0
        self._last_motion = LastMotion(profile)
        self.distances: Distances | None = None
        self._policy, ages = policy, []
        eye, camera = next(iter(contract.all_cameras.items() if contract else ()), ("", None))
        self.seconds = 0.0
        self.episodes = 0
        """Of a dataset. `seconds` then includes the pauses that part them."""
        with np.errstate(invalid="ignore", over="ignore"):
            for block in source.blocks():
                samples = block.samples
                self.samples += len(samples["times"])
                self.episodes += "episodes" in samples
                self.invalid += int((~np.isfinite(samples["positions"]).all(axis=1)).sum())
                self.seconds = float(samples["times"][-1])
                self.events.add(block, source.max_gap)
                if self.own:
                    self.own.add(samples)
                else:
                    self.motion.add(samples, source.period, source.max_gap)
                    self._last_motion.add(samples, source.period)
                    self.gait.add(samples, source.max_gap)
                    self.sensors.add(samples)
                timing.add(block)
                ages.append(frame_ages(block.steps, eye))
                if self.observations:
                    self.observations.add(block, source.period, place)
        self.diagnosis = compared(self.motion, profile, "No joint moves towards a target.")
        self.rates = timing.rates()
        self.frame_ages = np.concatenate(ages)
        self.reel, self._unread = None, []
        try:
            if profile.camera or self.episodes or CAMERA_ROLE in source.options.topics:
                named = eye or (contract.workplace.first_camera if contract else "")
                self.reel = read_reel(source, camera, MOST_FRAMES, named)
        except Refusal as refusal:
            self._unread = [f"The camera's frames were not read. {refusal}"]

    def fit_joints(self, diagnose: Callable[[Source, Columns], Diagnosis]) -> None:
        """A fit tells more than the comparison of tracking errors, which stays where it fails."""
        try:
            if self._last_motion.samples:
                self.diagnosis = diagnose(self.source, self._last_motion.samples)
        except Refusal as refusal:
            self.diagnosis = compared(self.motion, self.source.profile, str(refusal))

    def measure_gap(self) -> None:
        """Simulate what was recorded, for a few seconds, if the policy's file is at hand."""
        source, seen = self.source, self.observations
        policy = self._policy or (isinstance(source, BagSource) and recorded_policy(source.bag))
        if policy and seen:
            footage = self.reel.footage if self.reel else None
            self.distances = Distances(policy, source.profile, seen.excerpts.items, footage)

    @property
    def recorded_seconds(self) -> float:
        return self.samples * self.source.period if self.episodes else self.seconds

    @property
    def extent(self) -> str:
        episodes = f" in {self.episodes} episode{'s' * (self.episodes > 1)}"
        return f"{self.recorded_seconds:.1f} s{episodes * bool(self.episodes)}"

    @property
    def action(self) -> tuple[float, float]:
        """The times between which the robot had a goal, or else was under the policy, or moved."""
        own = [span for span in self.events.spans["phases"] if span.label in UNDER_POLICY]
        steered = (own[0].start, own[-1].end) if own else None
        start, end = self.motion.sent or steered or self._last_motion.span or (0, self.seconds)
        return max(start - MARGIN, 0.0), min(end + MARGIN, self.seconds)

    @property
    def gaps(self) -> dict[str, Gap]:
        return self.distances.gaps if self.distances else {}

    def findings(self) -> list[str]:
        """Sentences, the gravest first. Faults are not among them."""
        found, events, joints = list(self.source.lost), self.events, self.source.profile.joints
        found += self.sensors.findings()
        if names := dict.fromkeys(text.partition(":")[0] for _, text in events.hazards):
            found.append(f"The monitor also saw: {', '.join(names)}.")
        if (events.clamped_share or 0) > NOTABLE:
            found.append(
                f"The monitor changed the command in {events.clamped_share:.1%} of states."
            )
        if stuck := np.array(joints)[self.motion.stuck].tolist():
            found.append(f"Joints hardly moved, although their targets did: {_some(stuck)}.")
        found += self.diagnosis.sentences
        # Worked out from a dataset's coarse and late targets, a torque is far too high.
        if not self.episodes and (named := _notable(joints, self.motion.saturation.mean)):
            found.append(
                f"Torque was above {AT_LIMIT:.0%} of its limit for part of the time: {named}."
            )
        if self.observations:
            labels = [" ".join(label) for label in self.observations.labels]
            if named := _notable(labels, self.observations.outside.mean):
                found.append(f"Observations were outside all that training showed: {named}.")
            shifts = _by_name(labels, self.observations.shifts)
            far = [f"{name} {by:+.1f} σ" for name, by in shifts.items() if abs(by) > FAR]
            if far := [text for text in far if not text.startswith(("goal", "task"))]:
                found.append(f"Observations were far from their mean in training: {_some(far)}.")
        for sense, gap in self.gaps.items():
            if gap.wide:
                found.append(
                    f"The gap to simulation in {sense} is {gap.distance:.1f}, where simulation's "
                    f"own is up to {gap.simulated[1]:.1f}."
                )
        if events.gaps:
            lengths = [gap.end - gap.start for gap in events.gaps]
            found.append(
                f"Gaps in the joint states: {len(lengths)}, the longest {max(lengths):.3g} s."
            )
        if self.invalid:
            found.append(f"Samples with a position that is not a number: {self.invalid}.")
        return found + self._unread + self.source.warnings

    def advice(self) -> str | None:
        """What to do about a robot that is unlike its simulation."""
        wide = {sense for sense, gap in self.gaps.items() if gap.wide}
        log, odd = self.source.path, list(self.diagnosis.kinds)
        if not odd and not wide - {IMAGES}:
            return "See: sim2real finetune --help" if wide else None
        first = f"Inspect {_some(odd)}. Then measure" if odd else "First measure"
        return (
            f"{first} the robot with 'sim2real identify {log}' and this log's options. For what "
            "cannot be mended, follow that with 'sim2real finetune POLICY --twin twin.yaml'."
        )

    def to_data(self) -> dict[str, Any]:
        motion, events, joints = self.motion, self.events, self.source.profile.joints
        outside = {}
        if (seen := self.observations) and seen.training is not None:
            outside = _by_name(["/".join(label) for label in seen.labels], seen.outside.mean)
        error = motion.velocity_error()
        return {
            "seconds": self.recorded_seconds,
            "episodes": self.episodes or None,
            "samples": self.samples,
            "faults": [{"time": float(time), "fault": text} for time, text in events.faults],
            "clamps": {kind: sum(n for _, n in counts) for kind, counts in events.clamps.items()},
            "clamped_share": events.clamped_share,
            "gaps": len(events.gaps),
            "joint_rmse": _by_name(joints, motion.errors.rms),
            "velocity_rmse": None if error is None else error.tolist(),
            "peak_torque": _by_name(joints, motion.torques.peak),
            "odd_joints": self.diagnosis.kinds,
            "joint_lag": motion.lag(self.source.period),
            "rates": {role: rate.hertz for role, rate in self.rates.items()},
            "delays": {
                role: _by_name(("p50", "p99", "max"), rate.delays)
                for role, rate in self.rates.items()
                if rate.delays is not None
            },
            "outside_training": outside,
            "gap": {sense: gap.to_data() for sense, gap in self.gaps.items()},
            "camera": self.camera_data(),
            "findings": self.findings(),
            "advice": self.advice(),
            "warnings": self.source.warnings,
            "lost": self.source.lost,
        }

    def camera_data(self) -> dict[str, Any] | None:
        if not (reel := self.reel):
            return None
        data = {"topic": reel.topic, "frames": len(reel.times), "rate": reel.rate}
        intervals = np.zeros(0) if reel.fps else np.diff(reel.times)
        for name, seconds in (("interval", intervals), ("age", self.frame_ages)):
            if len(seconds):
                data[name] = _by_name(("p50", "p99", "max"), np.percentile(seconds, (50, 99, 100)))
        return data


def _by_name(names: Any, values: Any) -> dict[str, float]:
    return {n: float(value) for n, value in zip(names, values, strict=True) if math.isfinite(value)}


def _notable(names: Any, shares: Any) -> str:
    ranked = sorted(_by_name(names, shares).items(), key=lambda pair: -pair[1])
    return _some([f"{name} {share:.1%}" for name, share in ranked if share > NOTABLE])


def _some(listed: list[str]) -> str:
    more = f" and {len(listed) - MOST_NAMED} more" if len(listed) > MOST_NAMED else ""
    return ", ".join(listed[:MOST_NAMED]) + more
