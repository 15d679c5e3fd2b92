"""Whether the legs carry the robot, from their torques."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.soles import Soles
from sim2real.robot.state import GRAVITY, Array, Reading
from sim2real.safety.evidence import Tally, Windows

PROOF = 4  # windows, which is longer than any gait's flight
BEARING = 0.5  # share of the base's own weight below which something else carries it
ON_SOLES = 0.25  # the same of a biped's whole weight
LEVER = 0.05  # share of the standing height: a shorter lever tells nothing of a force
VISIBLE = 0.7  # share of a load on the feet that the torques must be able to show


class AirborneWatch:
    """For the hazard `airborne`: the legs reach down, and yet bear no weight.

    It goes by the stamps. Legs that are folded are not airborne, but those of a robot on its back
    may be. The finding clears after 0.4 s in which the legs bear weight or are folded.
    """

    def __init__(self, profile: Profile):
        self._profile, self._windows, self._tally = profile, Windows(), Tally(1, PROOF, 0)
        self._weight = profile.description.bodies[0].inertia.mass * GRAVITY
        stand, rest = map(profile.base_height, (profile.keys.poses.stand, profile.keys.poses.rest))
        self._reach = (stand + rest) / 2 - profile.keys.feet.radius
        self._soles = Soles(profile) if profile.has_soles else None
        self._damping = (LEVER * stand) ** 2 * np.eye(3)

    @property
    def cause(self) -> str | None:
        if self._tally.upheld.item():
            return "the feet bear no weight, so the robot hangs or is held. Put it on the ground"
        return None

    def pause(self) -> None:
        """No policy runs. A biped may hang until just before one does, and that is no evidence."""
        if self._soles:
            self._tally = Tally(1, PROOF, 0)

    def observe(self, reading: Reading, torque: Array | None = None) -> None:
        """`torque` is what the motors were last told, which stands in for efforts not measured."""
        q, efforts = reading.joint_positions, reading.joint_efforts
        efforts = torque if efforts is None else efforts
        if not self._profile.feet or efforts is None:
            return
        if not q.shape == efforts.shape == (len(self._profile.joints),):
            return
        if span := self._windows.add(
            reading.stamp, np.concatenate((self._profile.unwound(q), efforts))
        ):
            self._judge(*np.split(span.after, 2))

    def _judge(self, q: Array, efforts: Array) -> None:
        """By the force f on each foot that balances τ = −Jᵀ f, along the base's z axis."""
        if self._soles:
            hanging = self._soles.bearing(q, efforts).most < ON_SOLES
            self._tally.vote(hanging, not hanging)
            return
        legs = self._profile.legs
        feet = legs.motion(q)
        square = feet.linear @ feet.linear.transpose(0, 2, 1)
        upward = np.linalg.inv(square + self._damping)[:, 2:]
        torques = feet.without_wheels(efforts[legs.joints], self._profile.wheels[legs.joints])
        load = -(upward @ feet.linear @ torques[..., None]).sum()
        visible = (upward @ square)[:, 0, 2].mean()  # A straight leg carries any load for nothing.
        reaching = -feet.positions[:, 2].min() > self._reach
        hanging = reaching and visible > VISIBLE and load < BEARING * self._weight
        self._tally.vote(hanging, not hanging)
