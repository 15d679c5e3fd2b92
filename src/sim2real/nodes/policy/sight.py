"""Which frames a step of the policy gets, and when that step is taken."""

import contextlib
import time
from collections.abc import Callable
from functools import partial

from sim2real.errors import Refusal
from sim2real.nodes import cdr
from sim2real.nodes.camera import frame_number, policy_image
from sim2real.nodes.stack_node import PATIENCE, StackNode
from sim2real.policy.camera import Shrunk, decode
from sim2real.policy.decimation import Cadence
from sim2real.policy.runner import Policy
from sim2real.robot.state import NANOSECONDS

WAIT = 0.8 * PATIENCE  # s of wall time; the simulator must not give up on this node first
LAG = 2  # states from a simulated frame to the step that sees it, as no camera is instant


class Sight:
    """On hardware a step takes each camera's newest frame, and never waits.

    In a simulator it waits for the frame that is on its way, so a busy machine changes nothing.
    """

    def __init__(self, node: StackNode, policy: Policy):
        profile, self._cameras = node.profile, policy.contract.all_cameras
        self._rates = {}
        if node.simulated:
            workplace = policy.contract.workplace.standing_in(profile, self._cameras)
            self._rates = {name: workplace.camera(profile, name).rate for name in self._cameras}
        self._simulated = node.simulated
        self._state_period = round(profile.state_period * NANOSECONDS)
        self._states_per_step = round(policy.period / profile.state_period)
        self._cadence = Cadence(policy.period, profile.state_period)
        self._blind_after = 2 * profile.keys.hazards.image_timeout * NANOSECONDS
        self.images: dict[str, Shrunk] = {}
        self._stamp, self._heard = 0, dict.fromkeys(self._cameras, 0)
        self._coming: set[str] = set()
        self._step: Callable[[], None] | None = None
        self._deadline = 0.0
        for name in self._cameras:
            hear = cdr.reading(cdr.read_image, partial(self._on_frame, name))
            node.listen(policy_image(name), hear, 1, raw=True)
        if self._simulated:
            node.create_timer(0.1, self._check_deadline)

    @property
    def ready(self) -> bool:
        return len(self.images) == len(self._cameras)

    def take_state(self, stamp: int, step: Callable[[], None]) -> None:
        """Call `step`, now or soon, if the policy is due at this state."""
        self._give_up()
        self._stamp = stamp
        if self._simulated and self._cadence.even:
            # Steps keep their place among the frames, whenever this node started.
            since = (stamp // self._state_period - 2 - LAG) % self._states_per_step + 1
            self._cadence.last = stamp - since * self._state_period
        if self._cadence.due(stamp):
            self._step, self._deadline = step, time.monotonic() + WAIT
            self._step_if_ready()

    def blind(self, stamp: int) -> bool:
        """Whether frames have stopped reaching this node for longer than the monitor allows."""
        return stamp - min(self._heard.values()) > self._blind_after

    def _on_frame(self, name: str, frame: cdr.Frame) -> None:
        if (frame.width, frame.height) != self._cameras[name].size:
            return
        with contextlib.suppress(Refusal):  # Only camera_input should publish here.
            self.images[name] = Shrunk(frame.stamp, decode(*frame[1:]))
            self._heard[name] = self._stamp
            self._coming |= {name} & self._rates.keys()
        self._step_if_ready()

    def _step_if_ready(self) -> None:
        for name in self._coming:
            rate = self._rates[name]
            if frame_number(self.images[name].stamp, rate) < frame_number(self._stamp, rate):
                return
        step, self._step = self._step, None
        if step:
            step()

    def _give_up(self) -> None:
        if self._step:
            self._coming.clear()
            self._step_if_ready()

    def _check_deadline(self) -> None:
        if time.monotonic() > self._deadline:
            self._give_up()
