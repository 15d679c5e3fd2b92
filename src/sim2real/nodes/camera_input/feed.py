"""One camera's frames, from its driver to the policy node, and a report of each to the monitor."""

import math
import time
from typing import Any

from sim2real.errors import Refusal
from sim2real.nodes import cdr
from sim2real.nodes.camera import FrameListener, FrameReport, policy_image
from sim2real.nodes.camera_input.frozen_frames import FROZEN, Repeats
from sim2real.nodes.camera_input.timing import FrameAges, lateness, on_our_clock
from sim2real.nodes.stack_node import ERROR, OK, WARN, StackNode, Status
from sim2real.policy.camera import decode, shrink
from sim2real.policy.contract import Contract
from sim2real.resources import share

SILENCE = 1.0  # s without a frame, after which the diagnostics say so
LATE = 1.0  # s for which every frame is too old, after which that is no passing queue
LARGE = 500_000  # bytes: Fast DDS gives a publisher 512 kB of shared memory
IDLE_PERIOD = 0.2  # s between the frames that a policy gets while it does not look
KEPT = 20  # frames that can be sent again to a late recorder
DEPTH = 4  # With 1, a frame that waits for a lost part to be sent again is dropped for the next.


class Feed:
    def __init__(self, node: StackNode, contract: Contract, name: str, topic: str, reports: Any):
        self._node, self._name, self._camera = node, name, contract.all_cameras[name]
        self._frame_id = node.frames.optical(name or contract.workplace.first_camera)
        self._ages = FrameAges(node.setting("trust_image_stamps"))
        self._last: cdr.Frame | None = None
        self._stamp = self._frames = 0
        self._passed = -math.inf
        self.wanted = True
        """Clear it while the policy needs few frames. The monitor still hears of each."""
        self._repeats, self._late_since = Repeats(), math.inf
        self._timeout = node.profile.keys.hazards.image_timeout
        self._report, self._heard, self._work = FrameReport(0.0, ""), 0.0, 0.0
        self._reports, self._images = reports, node.advertise(policy_image(name), KEPT)
        self._listener = FrameListener(node, topic, self._on_frame, DEPTH)

    def status(self) -> Status:
        listener, last = self._listener, self._last
        values = {"topic": listener.topic, "frames": self._frames, "repeated": self._repeats.count}
        if last:
            values |= {
                "format": f"{last.width} × {last.height} {last.encoding}",
                "age_ms": round(self._report.age * 1000),
                "work_ms": round(self._work * 1000, 1),
            }
        if not (self._reports.get_subscription_count() and self._images.get_subscription_count()):
            return Status(WARN, "discovering the graph", values)
        if not listener.publishers:
            return Status(WARN, f"nothing publishes {listener.topic}", values)
        if self._report.flaw:
            return Status(ERROR, self._report.flaw, values)
        if time.monotonic() - self._heard > SILENCE:
            return Status(WARN, f"no new frame comes on {listener.topic}", values)
        return Status(OK, "running", values)

    def _on_frame(self, data: bytes) -> None:
        data = self._listener.newest(data)
        steady, wall = time.monotonic_ns(), time.time_ns()
        try:
            frame = cdr.read_image(data)
        except cdr.UNREADABLE:
            self._tell(FrameReport(0.0, f"a message on {self._listener.topic} is no Image"))
            return
        self._last = frame
        if len(data) > LARGE and self._frames and not self._node.simulated:
            self._warn_of_loss(steady / 1e9 - self._heard)
        if self._listener.publishers > 1:
            self._tell(FrameReport(0.0, f"several nodes publish {self._listener.topic}"))
            return
        try:
            whole = decode(frame.encoding, frame.width, frame.height, frame.step, frame.data)
        except Refusal as refusal:
            self._tell(FrameReport(0.0, str(refusal).rstrip(".")))
            return
        # A simulator's still scene has no noise.
        repeating = None if self._node.simulated else self._repeats.take(frame.data, steady / 1e9)
        if repeating is not None:
            if repeating > self._timeout:
                self._tell(FrameReport(0.0, FROZEN))
            return
        passed = self.wanted or steady / 1e9 - self._passed >= min(IDLE_PERIOD, self._timeout / 2)
        pixels = shrink(whole, self._camera) if passed else None
        self._work = (time.monotonic_ns() - steady) / 1e9
        if self._node.simulated:
            age, self._stamp = 0.0, frame.stamp
        else:
            age = self._ages.age(frame.stamp, steady, wall)
            # The stamp names the frame in policy/step, so it never repeats.
            self._stamp = max(self._stamp + 1, on_our_clock(frame.stamp, age, wall))
            self._late_since = min(self._late_since, steady) if age > self._timeout else math.inf
            if (steady - self._late_since) / 1e9 > LATE:
                self._tell(FrameReport(age, lateness(age)))
                return
            age += self._work
        self._frames += 1
        self._tell(FrameReport(age, ""))  # First, since a simulator goes on once the policy acts.
        if pixels is not None:
            self._passed = steady / 1e9
            self._images.publish(cdr.write_image(self._stamp, self._frame_id, pixels))

    def _warn_of_loss(self, gap: float) -> None:
        if gap > self._timeout / 2:
            self._node.get_logger().warning(
                f"No frame came for {gap:.2f} s, and DDS may be losing frames this large. Choose a "
                "smaller size, run `sudo sysctl net.core.rmem_max=16777216` and start again, or "
                "start the camera's driver with "
                f"FASTRTPS_DEFAULT_PROFILES_FILE={share() / 'config/large_frames.xml'}",
                once=True,
            )

    def _tell(self, report: FrameReport) -> None:
        self._report, self._heard = report, time.monotonic()
        self._reports.publish(report._replace(camera=self._name).encode(self._stamp))
