"""The Panda's spring has 1500 N/m and pulls with 10 N at most, and its limit is 20 N and 8 N·m."""

import numpy as np
import pytest
from pytest import approx

from contact_rig import UR5, shifted
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand, Reading
from sim2real.safety.force import ForceLimiter, ForceWatch, Yield
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for

SLACK, YIELDED = 10 / 1500, 3 / 1500
TICK = 0.01


def ask(profile, position, stiff=1.0):
    zeros, gains = 0 * position, profile.servo
    return JointCommand(position, zeros, zeros, stiff * gains.kp, gains.kd, profile.allowed.torque)


class Rig:
    """The joints read `q`, and the sensor `wrench` and a little noise."""

    def __init__(self, profile, wrench=(0, 0, 0, 0, 0, 0), arm=True):
        limits, self.profile = Limits.of(profile), profile
        self.monitor = Monitor(profile, guard_for(profile, limits), 0.05)
        self.gate, self.token, self.ticks = Gate(profile, limits), "", 0
        self.q, self.wrench = profile.keys.poses.stand, np.array(wrench, float)
        self.command, self.random = ask(profile, self.q), np.random.default_rng(0)
        self.run(0.4)
        if arm:
            self.token = self.gate.open(self.ticks * TICK)
            self.monitor.arm(self.ticks * TICK)

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.ticks += 1
            stamp, now = self.ticks * 10**7, self.ticks * TICK
            felt = None if self.wrench is None else self.wrench + self.random.normal(0, 1e-3, 6)
            reading = Reading(stamp, self.q, 0 * self.q, wrench=felt)
            self.gate.observe(reading)
            if self.monitor:
                self.monitor.observe(reading, now)
                if self.ticks % 5 == 0:
                    self.monitor.receive(self.command, stamp, now, False)
                self.gate.offer(self.monitor.answer(), self.token, stamp, now)
            self.sent = self.gate.command(now)

    @property
    def lead(self):
        """From the hand to its target."""
        return np.subtract(*self.profile.hand.position(np.array([self.sent.position, self.q])))

    @property
    def fault(self):
        return self.monitor.fault and self.monitor.fault.name


def test_a_target_goes_no_further_from_a_blocked_hand_than_the_pull(panda):
    rig = Rig(panda)
    rig.command = ask(panda, shifted(panda, [0, 0, -0.05]))
    rig.run(1.5)
    assert rig.lead == approx([0, 0, -SLACK], abs=5e-4) and not rig.fault
    assert np.linalg.norm(rig.lead) <= 1.002 * SLACK
    assert rig.monitor.limiter.clamps["force"] == 30


def test_a_target_within_the_pull_is_passed_as_it_is(panda):
    rig = Rig(panda)
    rig.command = ask(panda, shifted(panda, [0.004, 0, 0]))
    rig.run(1)
    assert rig.sent.position == approx(rig.command.position)
    assert rig.monitor.limiter.clamps["force"] == 0


def test_a_command_without_stiffness_is_no_push(panda):
    limiter, q = ForceLimiter(panda, Limits.of(panda)), panda.keys.poses.stand
    limiter.observe(Reading(0, q, 0 * q), holding=True)
    limiter.admit(ask(panda, 0 * q, stiff=0), q, 0.05)
    assert limiter.command.position.tolist() == q.tolist() and limiter.clamps["force"] == 0


@pytest.mark.parametrize("seed", range(5))
def test_no_command_stretches_the_spring_or_hurries_it(panda, seed):
    rig, random = Rig(panda), np.random.default_rng(seed)
    for _ in range(30):
        before = rig.lead
        rig.command = ask(panda, rig.q + random.normal(0, 10 ** random.uniform(-3, 0), 7))
        rig.run(0.05)
        assert np.linalg.norm(rig.lead) <= 1.01 * SLACK
        assert np.linalg.norm(rig.lead - before) <= 1.01 * 0.45 * 0.06 * 0.05


@pytest.mark.parametrize(
    ("wrench", "fault"),
    [
        ([11, 11, 11, 0, 0, 7.9], None),  # 19.05 N
        ([12, 12, 12, 0, 0, 0], "force_exceeded"),  # 20.8 N, though no axis has 20
        ([0, 0, 0, 5.7, 5.7, 0], "force_exceeded"),
    ],
)
def test_one_sample_past_the_limit_stops_it_whatever_the_bias(panda, wrench, fault):
    rig = Rig(panda, wrench=[-5, -5, -5, -1, -1, -1])
    rig.run(0.1)
    rig.wrench += wrench
    rig.run(TICK)
    assert rig.fault == fault


@pytest.mark.parametrize("by", ["force", "estop", "dead monitor"])
def test_stopped_it_lets_go_and_then_goes_along_with_a_push(panda, by):
    rig = Rig(panda)
    rig.command = ask(panda, shifted(panda, [0, 0, -0.05]))
    rig.run(1.5)
    if by == "force":
        rig.wrench += [0, 0, 25, 0, 0, 0]
    elif by == "estop":
        rig.monitor.stop()
    else:
        rig.monitor = None
    rig.run(0.6 if by == "dead monitor" else TICK)
    assert np.linalg.norm(rig.lead) < 1e-9
    for _ in range(20):
        rig.q = shifted(panda, [0, 0.0005, 0], rig.q)
        rig.run(TICK)
    assert rig.lead == approx([0, -YIELDED, 0], abs=5e-5)


def test_stopped_it_is_dragged_far_only_by_more_than_the_largest_bias(panda):
    rig = Rig(panda, arm=False)
    for _ in range(60):
        rig.q = shifted(panda, [0, 0, -0.0005], rig.q)
        rig.run(TICK)
    assert rig.lead == approx([0, 0, SLACK], abs=1e-4)


def test_stopped_one_that_takes_positions_keeps_its_target(panda):
    rig = Rig(ur5 := Profile.load(UR5), arm=False)
    rig.q = shifted(ur5, [0, 0.009, 0])
    rig.run(0.1)
    assert rig.lead == approx([0, -0.009, 0], abs=1e-6)


@pytest.mark.parametrize("stiff", [0, 1])
def test_a_target_is_not_left_behind_a_hand_that_is_pushed_away(panda, stiff):
    limiter, q = ForceLimiter(panda, Limits.of(panda)), panda.keys.poses.stand
    limiter.observe(Reading(0, q, 0 * q), holding=True)
    pushed = shifted(panda, [0, 0, 0.03])
    limiter.admit(ask(panda, q, stiff), pushed, 0.05)
    lead = np.subtract(*panda.hand.position(np.array([limiter.command.position, pushed])))
    assert np.linalg.norm(lead) == approx(SLACK, rel=0.02) and limiter.clamps["force"] == 1


def test_a_turn_about_the_tip_moves_no_link_faster_than_the_hand_s_speed(panda):
    rig, hand = Rig(panda), panda.hand
    rig.run(1.5)
    before = hand.link_poses(rig.sent.position)[:, :3, 3]
    rig.command = ask(panda, rig.q + np.linalg.pinv(hand.motion(rig.q)[1]) @ [0, 0, 0, 0, 0.05, 0])
    rig.run(0.05)
    ways = np.linalg.norm(hand.link_poses(rig.sent.position)[:, :3, 3] - before, axis=1)
    assert ways.max() / 0.05 == approx(0.06, rel=0.02)


@pytest.mark.parametrize(("force", "moment", "barred"), [(9, 3.9, 0), (11, 0, 1), (0, 4.1, 1)])
def test_a_bias_that_may_be_a_contact_bars_arming(panda, force, moment, barred):
    rig = Rig(panda, wrench=[0, 0, force, moment, 0, 0], arm=False)
    assert [hazard.name for hazard in rig.monitor.hazards] == ["wrench_bias"] * barred


def test_a_wrench_that_goes_missing_stops_it(panda):
    rig = Rig(panda)
    rig.run(0.1)
    rig.wrench = None
    rig.run(TICK)
    assert rig.fault == "stale_wrench"


@pytest.mark.parametrize("wrench", [None, np.ones(3), np.full(6, np.nan), np.full(6, np.inf)])
def test_an_unusable_wrench_is_none(panda, wrench):
    assert ForceWatch(panda).update(wrench, True, 0).name == "stale_wrench"


@pytest.mark.parametrize(
    ("robot", "value", "frozen"), [("panda", 1, True), ("panda", 0, False), (UR5, 0, True)]
)
def test_a_frozen_wrench_is_found_after_a_quarter_of_a_second(panda, robot, value, frozen):
    watch = ForceWatch(Profile.load(robot))
    found = [watch.update(np.full(6, float(value)), True, now) for now in (1, 1.24, 1.27)]
    assert found[:2] == [None, None] and bool(found[2]) == frozen


def test_a_contact_that_holds_an_admitting_wrist_off_its_target_is_no_jam():
    rig = Rig(ur5 := Profile.load(UR5))
    rig.command = ask(ur5, rig.q + np.array([0, 0, 0, 0, 0, 0.05]))
    rig.run(2)
    assert rig.sent.position[5] - rig.q[5] == approx(0.05, abs=0.002) and not rig.fault


def test_one_broken_axis_spoils_a_wrench(panda):
    assert ForceWatch(panda).update(np.array([0, 0, 0, 0, 0, np.nan]), True, 0)


@pytest.mark.parametrize("changes", [True, False])
def test_one_axis_tells_whether_a_wrench_is_frozen(panda, changes):
    watch = ForceWatch(panda)
    found = [watch.update(np.eye(6)[0] * (1 + changes * now), True, now) for now in (1, 2)]
    assert bool(found[1]) != changes


def test_the_bias_is_the_mean_of_the_last_30_samples(panda):
    watch, push = ForceWatch(panda), np.eye(6)[2]
    for k in range(60):
        watch.update(0.1 * k * push, False, k * TICK)
    watch.begin()  # The mean of 3.0 to 5.9 N is 4.45.
    assert not watch.update(24.44 * push, True, 0.6) and watch.update(24.46 * push, True, 0.61)


@pytest.mark.parametrize(("armed", "force"), [(True, 20.0), (False, 10.0)])
def test_a_wrench_just_at_its_limit_is_no_hazard(panda, armed, force):
    assert not ForceWatch(panda).update(force * np.eye(6)[0], armed, 0)


def test_an_arm_yields_about_where_it_is_first_seen_and_where_it_last_stopped(panda):
    hold = Yield(panda, Limits.of(panda))
    for way in (0.1, 0.2):
        q, pushed = (shifted(panda, [0, way + more, 0]) for more in (0, 0.01))
        hold.observe(Reading(0, q, 0 * q), holding=True)
        assert hold.command().position == approx(q)
        hold.observe(Reading(0, pushed, 0 * q), holding=True)
        lead = np.subtract(*panda.hand.position(np.array([hold.target, pushed])))
        assert lead == approx([0, -YIELDED, 0], abs=5e-5)
        hold.drive(shifted(panda, [0, 0.205, 0]), hold.limit)


def test_a_far_target_is_first_drawn_in_and_counts_as_a_clamped_state(panda):

    limiter, q = ForceLimiter(panda, Limits.of(panda)), panda.keys.poses.stand
    limiter.observe(Reading(0, q, 0 * q), holding=True)
    far = ask(panda, shifted(panda, [0, 0, -0.05]), stiff=np.arange(7) < 6)
    for _ in range(30):
        limiter.admit(far, q, 0.05)
    paced = limiter.clamps["hand_speed"]
    limiter.admit(far, q, 0.05)
    limiter.apply(q, 0 * q)
    assert (limiter.clamps["force"], limiter.clamps["hand_speed"]) == (31, paced)
    assert limiter.clamped_states == 1
