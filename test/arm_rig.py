"""An arm behind the monitor and the gate, on simulated time: scripted, or in an engine."""

import json

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand, Reading
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for
from sim2real.schema import parse_yaml
from tiny_policies import contract, linear, policy

TICK, PERIOD = 0.01, 0.05
PAN, LIFT, ELBOW, WRIST, ROLL, GRIPPER = range(6)
POSE = np.array([0, -1.0, 0.2, 1.5, -1.52, 0.5])
LEVEL = np.array([0, 0, 0, 0, 0, 0.5])  # The forearm and the hand point straight ahead.


def six(value):
    return np.zeros(6) + value


def moved(pose, joint, by):
    return pose + by * np.eye(6)[joint]


def ask(position, velocity=0, effort=0, kp=17.8, kd=0.1, limit=9):
    return JointCommand(*map(six, (position, velocity, effort, kp, kd, limit)))


PASSIVE = ask(0, kp=0)
ALL_HOLD = {"arm": {"joints": ["*"], "safe_state": "hold"}}
WITH_JAW = ALL_HOLD | {"jaw": {"joints": ["gripper"], "safe_state": "grip"}}


def regrouped(so101, groups, *, hand=True, gripper=False):
    """The SO-101 with these groups, and without its `hand` or `hand.gripper` if so told."""
    keys = parse_yaml(so101.yaml_text, "so101") | {"groups": groups}
    del keys["safe_state"]["mode"]
    if not gripper:
        del keys["hand"]["gripper"]
    if not hand:
        del keys["hand"]
    return Profile.parse(json.dumps(keys), so101.urdf_text, "my.yaml", typed=True)


def drifter(profile, drift, **keys):
    """A policy whose action never changes."""
    own = {
        "robot": profile.name,
        "period": PERIOD,
        "joints": list(profile.joints),
        "default_pose": profile.keys.poses.stand.tolist(),
        "kp": 17.8,
        "kd": 0.1,
        "observation": ["projected_gravity"],
        "action": {"scale": 1, "relative": True},
        "goal": {"kind": "reach"},
    }
    return policy(linear(np.outer([0, 0, -1], drift)), contract(**own | keys))


class ArmRig:
    """Without a robot, the joints read `q`. Change that or `command`, then let time pass."""

    def __init__(self, profile, robot=None, q=POSE, power=1.0, arm=True, **options):
        self.profile, self.robot, self.limits = profile, robot, Limits.of(profile).at_power(power)
        self.monitor = Monitor(profile, guard_for(profile, self.limits), PERIOD, **options)
        self.gate = Gate(profile, self.limits)
        self.q, self.dq, self.efforts = q, six(0), None
        self.command = PASSIVE
        self.token, self.ticks, self.path = "", 0, []
        self.run(PERIOD)
        if arm:
            self.arm()

    @property
    def now(self):
        return self.ticks * TICK

    @property
    def stamp(self):
        return self.ticks * 10**7

    @property
    def clamps(self):
        return {kind: count for kind, count in self.monitor.limiter.clamps.items() if count}

    def arm(self):
        self.token = self.gate.open(self.now)
        self.monitor.arm(self.now)

    def tick(self):
        self.ticks += 1
        if self.robot:
            reading = self.robot.step()
            self.path.append(self.robot.joint_positions)
        else:
            reading = Reading(self.stamp, self.q, self.dq, joint_efforts=self.efforts)
        self.gate.observe(reading)
        if self.monitor:
            self.monitor.observe(reading, self.now)
            if self.ticks % 5 == 0:
                command = self.command(reading) if callable(self.command) else self.command
                self.monitor.receive(command, self.stamp, self.now, not command.kp.any())
            self.answer = self.monitor.answer()
            self.gate.offer(self.answer, self.token, self.stamp, self.now)
        self.sent = self.gate.command(self.now)
        if self.robot:
            self.robot.write(self.sent)

    def run(self, seconds, before=lambda: None):
        for _ in range(round(seconds / TICK)):
            before()
            self.tick()

    def until_fault(self, seconds=1.0, before=lambda: None):
        """How long it took, to the tick, or None."""
        for ticks in range(1, round(seconds / TICK) + 1):
            self.run(TICK, before)
            if self.monitor.fault:
                return round(ticks * TICK, 6)
        return None
