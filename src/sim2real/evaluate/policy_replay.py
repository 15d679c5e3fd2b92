"""Stepping a policy on a recording: as its node did, or freely on another controller's run."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from sim2real.bags import images
from sim2real.bags.bag import Bag
from sim2real.bags.segment import Columns
from sim2real.errors import Refusal
from sim2real.estimation.estimator import Estimate
from sim2real.evaluate.frames import Frame, pixels_of
from sim2real.policy.camera import Shrunk
from sim2real.policy.goal import GoalShaper
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.policy.step_rows import (
    ARRIVED_ROW,
    ASKED_ROW,
    POLICY_ROW,
    TASK_ROW,
    image_rows,
    noise_rows,
    scan_rows,
)
from sim2real.robot.profile import Profile
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import NANOSECONDS, Array, Image, JointCommand, Reading, RobotState
from sim2real.runtime.inference import DelayedInference
from sim2real.runtime.switching import grid_of
from sim2real.runtime.wiring import sequence_for
from sim2real.safety.limits import Limits

TOLERANCE = 1e-5
UNDER_POLICY = (Phase.RUNNING.value, Phase.STOPPING.value)


def difference(first: Array, second: Array) -> float:
    """The largest between two commands' tables. A target with no stiffness does not count."""
    apart = np.abs(first - second, where=first != second, out=np.zeros(first.shape))
    apart[0] *= (first[3] > 0) | (second[3] > 0)
    return float(np.nan_to_num(apart.max(), nan=1e9, posinf=1e9))


def recorded_noise(steps: Columns, joints: tuple[str, ...]) -> Array:
    """(..., joints) the exploration noise of one step or of many."""
    zero = np.zeros(np.shape(steps["stamps"]))
    return np.nan_to_num(np.stack([steps.get(f"extra/{r}", zero) for r in noise_rows(joints)], -1))


def recorded_scan(steps: Columns, grid: ScanGrid) -> Array:
    """(..., points) the height scan of one step or of many. What the bag lacks is NaN."""
    unknown = np.full(np.shape(steps["times"]), np.nan)
    return np.stack([steps.get(f"extra/{row}", unknown) for row in scan_rows(grid.size)], -1)


def recorded_index(steps: Columns) -> np.ndarray:
    """That of the policy which took one step, or each of many."""
    indices = steps.get(f"extra/{POLICY_ROW}", np.zeros(np.shape(steps["times"])))
    return np.nan_to_num(indices).clip(0, 2**15).astype(int)


def frame_stamp(step: Columns, camera: str = "") -> int | None:
    """That of the frame on `policy/image` which one step had, if it had any."""
    seconds, nanoseconds = (float(step.get(f"extra/{row}", -1)) for row in image_rows(camera))
    known = 0 <= seconds < 2**31 and 0 <= nanoseconds < NANOSECONDS
    return int(seconds) * NANOSECONDS + int(nanoseconds) if known else None


class SeenFrames:
    """One camera's frames that the policy node had, for steps that are taken in their order."""

    def __init__(self, bag: Bag, camera: str):
        self._camera, topic = camera, images.seen_topic(bag, camera)
        self._stored = images.stored_images(bag, topic) if topic else iter(())
        self._next = next(self._stored, None)

    def of(self, step: Columns) -> Shrunk | None:
        stamp = frame_stamp(step, self._camera)
        while self._next and stamp is not None and self._next.stamp < stamp:
            self._next = next(self._stored, None)
        if self._next and self._next.stamp == stamp:
            return Shrunk(stamp, pixels_of(self._next))
        return None


class _RecordedGoals(GoalShaper):
    """The bag holds each goal as it was after shaping."""

    next: Array

    def step(self, now: float, seconds: float, halt: bool = False) -> Array:
        self.goal = self.next
        return self.goal


class _RecordedInference(DelayedInference):
    """A chunk comes at the step at which the bag says that it did."""

    def __init__(self, policy: Policy, arrives: Callable[[], bool]):
        super().__init__(policy)
        self._arrives = arrives

    def answer(self) -> Array | None:
        return self._chunk if self._arrives() else None


class RecordedSequence:
    """The policy node's sequence, given the requests that each step's phase implies."""

    def __init__(self, profile: Profile, policies: Sequence[Policy], limits: Limits):
        self._goals = _RecordedGoals(limits.goal, profile.keys.limits.goal_acceleration)
        self._arrives = False
        self._sequence = sequence_for(
            profile,
            policies[0],
            limits,
            goals=self._goals,
            others=policies[1:],
            inferring=lambda policy: _RecordedInference(policy, lambda: self._arrives),
        )
        self._joints = profile.joints
        self._remembers = profile.grips.any() or profile.lifecycle == "gantry"
        self._in_step = False
        self._time = -math.inf

    def step(self, step: Columns, index: int, frames: Mapping[str, Image]) -> JointCommand | None:
        """None where what the node remembered is not in the bag, or a recovery policy acted."""
        sequence, phase, period = self._sequence, step["phases"], self._sequence.period
        sequence.selected, policy = index, sequence.policies[index]
        turn, spin, velocity = np.split(step["base"], (4, 7))
        scan = recorded_scan(step, grid) if (grid := grid_of(sequence.policies)) else None
        sensed = None, scan if scan is not None and np.isfinite(scan).any() else None, frames
        state = RobotState(step["positions"], step["velocities"], turn, spin, velocity, *sensed)
        now, before = float(step["times"]), self._time
        self._time, self._goals.next = now, step["goals"]
        sequence.explore = lambda: recorded_noise(step, self._joints)
        if 0 <= (task := step.get(f"extra/{TASK_ROW}", 0)) < len(policy.tasks):
            policy.select(policy.tasks[int(task)])
        rejoining = phase == Phase.STANDING and not self._in_step
        if phase == Phase.PASSIVE or rejoining:
            self._restart(Phase(str(phase)), state, now)
        asks, self._arrives = (step.get(f"extra/{row}") == 1 for row in (ASKED_ROW, ARRIVED_ROW))
        looks = phase == Phase.RUNNING and (asks or not policy.contract.chunk)
        unseen = looks and frames.keys() != policy.contract.all_cameras.keys()
        if not self._in_step or phase == Phase.RECOVERING or unseen:
            self._in_step = False
            return None
        if phase in (Phase.PASSIVE, Phase.SITTING_DOWN):
            sequence.sit()
        else:
            sequence.stand()
        if phase == Phase.RUNNING and sequence.obstacle:  # The steps that weighed it are lost.
            self._in_step = False
            return None
        # An arm first lets go of what it holds.
        if phase in (Phase.RUNNING, Phase.STANDING_UP) and not sequence.obstacle:
            sequence.start()
        command = sequence.step(state, now)
        if command is None:
            self._in_step = False
            return None
        # After a pause, either the node paused too or the recorder lost steps.
        # And a gripper may still have its grip from before, or a biped's policy balance it.
        if now - before > 1.5 * period or (rejoining and self._remembers):
            self._in_step = difference(command.table(), step["commands"]) <= TOLERANCE
        return command if self._in_step else None

    def _restart(self, phase: Phase, state: RobotState, now: float) -> None:
        """In these two phases the sequence remembers nothing."""
        self._in_step = True
        self._sequence.set_armed(True)
        if phase is Phase.STANDING:
            self._sequence.stand()
            while self._sequence.phase is not Phase.STANDING:
                self._sequence.step(state, now)


class FreePolicy:
    """A policy that is shown the states of a run which it did not steer."""

    def __init__(self, profile: Profile, policy: Policy, frames: Iterator[Frame] | None = None):
        """A policy with a camera needs `frames`."""
        if policy.contract.height_scan:
            raise Refusal(
                f"{policy.source} reads a height scan, which only a bag of its own run holds. "
                "Replay such a bag, or this one with another policy."
            )
        if policy.contract.cameras:
            raise Refusal(
                f"{policy.source} has named cameras, so it replays only a bag of its own run. "
                "To try it on demonstrations, use sim2real check --against DATASET."
            )
        self._policy, self._limits = policy, Limits.of(profile)
        self._frames = frames or iter(())
        self._frame: Frame | None = None
        self._next = next(self._frames, None)
        # A robot that holds stops by a move of its own, and not under the policy.
        self._running = UNDER_POLICY[:1] if profile.safe_state == "hold" else UNDER_POLICY
        self._order = policy.contract.positions_in(profile.joints)
        self._due = -math.inf

    def step(
        self, reading: Reading, estimate: Estimate | None, sample: Columns, now: float
    ) -> JointCommand | None:
        """A command once each period: the safe state, where no policy steered the recording."""
        policy, order = self._policy, self._order
        if estimate is None or now < self._due - 1e-4:
            return None
        resumed = now - self._due > policy.period
        self._due = (now if resumed else self._due) + policy.period
        positions, velocities = reading.joint_positions, reading.joint_velocities
        if not np.isfinite(positions + velocities).all():
            return None
        steered = sample.get("phases", UNDER_POLICY[0]) in self._running
        image = self._newest(now)
        steered &= image is not None or policy.contract.camera is None
        steered &= sample.get("modes", "armed") == "armed"
        if resumed or not steered:
            policy.reset()
        if not steered:
            return self._limits.safe_state(positions, velocities)
        base = estimate.orientation, estimate.angular_velocity, estimate.linear_velocity
        state = RobotState(positions[order], velocities[order], *base, image)
        table = policy.act(state, np.nan_to_num(sample.get("goals", np.zeros(3)))).table()
        table = table[:, order.argsort()]
        table[-1] = np.minimum(table[-1], self._limits.torque)
        return JointCommand(*table)

    def _newest(self, now: float) -> Image | None:
        while self._next and self._next.time <= now:
            self._frame, self._next = self._next, next(self._frames, None)
        return Image(self._frame.stamp, self._frame.pixels) if self._frame else None
