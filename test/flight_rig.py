"""A multirotor in MuJoCo behind a monitor and a gate, of which any part can be made to fail."""

from dataclasses import replace

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.flight.motion import CUT, Motion, command_of
from sim2real.robot.flight.steering import Steering
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.flight.multirotor import SimulatedMultirotor

FENCE = np.array([[-2.5, -1.5, 0], [2.5, 1.5, 2]])


class FlightRig:
    def __init__(self, profile, number=1, **start):
        limits, own = Limits.of(profile), parameters.field(profile, number, parameters.TUNING)
        self.robot = SimulatedMultirotor(find_engine("mujoco"), profile, own, **start)
        self.monitor = Monitor(profile, guard_for(profile, limits), 0.01)
        self.gate, self.token, self.sent = Gate(profile, limits), "", CUT
        self.failed, self.spoil, self.ask = set(), lambda reading: reading, lambda: CUT
        self.passive, self.impact, self.places = False, 0.0, []
        self.run(0.7)

    @property
    def now(self):
        return self.robot.stamp / 1e9

    @property
    def motion(self):
        truth = self.robot.truth
        turn = rotations.matrix(truth.orientation)
        return Motion(truth.position, truth.linear_velocity, turn, truth.angular_velocity @ turn)

    def take_off(self, target=(0, 0, 0.8), seconds=1.8):
        self.monitor.arm(self.now)
        self.token, steering = self.gate.open(self.now), Steering(self.motion, FENCE, 0)
        steering.target = np.array(target, float)
        self.ask = lambda: command_of(steering.hold(self.motion, 0.0434, 0.01))
        return self.run(seconds)

    def run(self, seconds, until=lambda: False):
        """`failed` may have policy, monitor, states and pose."""
        monitor, gate, failed = self.monitor, self.gate, self.failed
        for _ in range(round(100 * seconds)):
            before = self.motion
            reading, now = self.spoil(self.robot.step()), self.now
            reading = replace(reading, fix=None) if "pose" in failed else reading
            if self.motion.position[2] < 0.03 <= before.position[2]:
                self.impact = max(self.impact, np.linalg.norm(before.velocity))
            if "states" not in failed:
                gate.observe(reading)
            if not failed & {"monitor", "states"}:
                monitor.observe(reading, now)
                if "policy" not in failed:
                    monitor.receive(self.ask(), reading.stamp, now, self.passive)
                gate.offer(monitor.answer(), self.token, reading.stamp, now)
            if "monitor" not in failed:
                monitor.report("backend", gate.hazards(now), now)
            self.sent = gate.command(now)
            self.robot.write(self.sent)
            self.places.append(self.motion.position)
            if until():
                break
        return self

    def lands(self, gently=0.7):
        """Whether it comes to stand upright inside the fence, with its motors off."""
        self.run(12, lambda: not self.sent.effort.any()).run(0.3)
        inside = (np.abs(np.array(self.places) - (0, 0, 0.95)) < (2.42, 1.42, 0.97)).all()
        stands = self.motion.position[2] < 0.02 and self.motion.turn[2, 2] > 0.99
        return inside and stands and self.impact < gently and not self.sent.effort.any()
