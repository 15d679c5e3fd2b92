"""Publishes `odom` for each state."""

import sys

from sim2real.estimation.estimator import Estimate
from sim2real.estimation.flight import estimator_for
from sim2real.nodes import cdr, topics
from sim2real.nodes.reading_listener import ReadingListener
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import OK, WARN, StackNode, Status
from sim2real.robot.state import Reading


class StateEstimator(StackNode):
    def __init__(self) -> None:
        super().__init__("state_estimator")
        self._estimator = estimator_for(self.profile)
        self._frames = self.frames.odom, self.frames.base
        self._odom = self.advertise(topics.ODOM)
        self._estimate: Estimate | None = None
        self._malformed = 0
        ReadingListener(self, self._on_reading, self._on_malformed, feet=True)

    def status(self) -> Status:
        values: dict[str, object] = {"malformed_states": self._malformed}
        if self._estimate is None:
            return Status(WARN, "no estimate", values)
        feet = zip(self.profile.feet, self._estimate.contacts, strict=True)
        return Status(OK, "running", values | {f"contact/{n}": bool(down) for n, down in feet})

    def _on_malformed(self, _: str) -> None:
        self._malformed += 1

    def _on_reading(self, reading: Reading) -> None:
        self._estimate = estimate = self._estimator.update(reading)
        if estimate is None:
            return
        both = estimate.covariance()
        self._odom.publish(
            cdr.write_odometry(
                reading.stamp,
                self._frames,
                (estimate.position, estimate.orientation),
                (estimate.linear_velocity, estimate.angular_velocity),
                (both[:6, :6], both[6:, 6:]),
            )
        )


def main() -> int:
    return spin(StateEstimator, "control")


if __name__ == "__main__":
    sys.exit(main())
