"""One step at a time. In 50 ms a target may take a joint 0.1175 rad, and the hand 20.25 mm."""

import numpy as np
import pytest

from arm_rig import GRIPPER, LEVEL, LIFT, PAN, PASSIVE, POSE, ROLL, ask, moved, six
from safety_rig import with_keys
from sim2real.robot.state import Reading
from sim2real.safety.limits import Limits
from sim2real.safety.servo_limiter import ServoLimiter

STEP = 0.5 * 4.7 * 0.05


class Servos:
    def __init__(self, profile, pose=POSE, limits=None, warm=True):
        self.limiter, self.q = ServoLimiter(profile, limits or Limits.of(profile)), pose
        self.limiter.observe(Reading(0, pose, six(0)), holding=True)
        if warm:
            self.step(ask(pose), 1.0)

    def step(self, command, seconds=0.05):
        """The change of the target."""
        before, self._counts = self.limiter.hold.target, dict(self.limiter.clamps)
        self.limiter.admit(command, self.q, seconds)
        self.answer = self.limiter.apply(self.q, six(0))
        return self.answer.position - before

    @property
    def clamps(self):
        return {kind for kind, n in self.limiter.clamps.items() if n > self._counts[kind]}


@pytest.mark.filterwarnings("error")
def test_a_modest_command_passes_untouched(so101):
    servos, command = Servos(so101), ask(POSE + 0.02, limit=[1.6, 1.6, 1, 1, 0.5, 0.2])
    servos.step(command)
    assert servos.answer.table() == pytest.approx(command.table())
    assert not any(servos.limiter.clamps.values())
    servos.step(ask(POSE + 1))
    assert (servos.limiter.states, servos.limiter.clamped_states) == (3, 1)


@pytest.mark.parametrize(
    ("key", "kind"),
    [("kp", "gain"), ("kd", "gain"), ("velocity", "feed_forward"), ("effort", "feed_forward")],
)
def test_a_servo_gets_its_own_gains_and_no_feed_forward(so101, key, kind):
    servos, plain = Servos(so101), ask(POSE, limit=so101.allowed.torque)
    servos.step(ask(POSE, **{key: moved(getattr(plain, key), LIFT, 1)}))
    assert servos.answer.table() == pytest.approx(plain.table())
    assert servos.clamps == {kind}


def test_neither_a_command_nor_power_takes_the_torque_that_carries_the_arm(so101):
    servos = Servos(so101)
    servos.step(ask(POSE, limit=0))
    assert servos.answer.limit == pytest.approx([0, 1.5, 0.79, 0.2, 0.01, 0.01], abs=0.02)
    assert servos.clamps == {"torque"}
    half = Limits.of(so101).at_power(0.5)
    assert half.torque == pytest.approx([1, 1.5, 1, 1, 1, 0.4], abs=0.02)
    assert half.power == 0.5


def test_a_joint_that_is_asked_for_no_stiffness_keeps_its_target_and_limit(so101):
    servos = Servos(so101)
    step = servos.step(ask(POSE + 0.01, kp=moved(six(0), ROLL, 17.8), limit=moved(six(0), ROLL, 1)))
    assert step == pytest.approx(moved(six(0), ROLL, 0.01))
    assert servos.answer.limit == pytest.approx([2, 2, 2, 2, 1, 0.8])
    assert not servos.clamps


def test_the_arms_joints_slow_down_together_and_the_gripper_on_its_own(so101):
    servos = Servos(so101)
    step = servos.step(ask(POSE + six([0.1, 0, 0, 0, -1, 0.2])))
    assert step == pytest.approx([STEP / 10, 0, 0, 0, -STEP, STEP])
    assert servos.clamps == {"target_rate"}
    step = servos.step(ask(servos.answer.position + six([0.01, 0, 0, 0, 0, 1])))
    assert step == pytest.approx([0.01, 0, 0, 0, 0, STEP])


def test_the_tightest_of_speed_target_rate_and_power_holds(so101):
    slow = with_keys(so101, "limits", target_rate=six(1))
    for profile, limits, rate in (
        (so101, Limits.of(so101).tightened(speed=1), 0.5),
        (so101, Limits.of(so101).at_power(0.5), 1.175),
        (slow, Limits.of(slow), 1),
    ):
        step = Servos(profile, limits=limits).step(ask(moved(POSE, ROLL, 1)))
        assert step[ROLL] == pytest.approx(rate * 0.05)


@pytest.mark.parametrize(("power", "seconds", "metres"), [(1, 0.5, 0.02025), (0.5, 0.02, 0.00405)])
def test_the_hand_keeps_to_its_speed(so101, power, seconds, metres):
    servos = Servos(so101, LEVEL, Limits.of(so101).at_power(power))
    step = servos.step(ask(LEVEL + six([0.3, 0, 0, 0, 0, 0.01])), seconds)
    radius = so101.hand.position(LEVEL)[0] - 0.0388
    assert step == pytest.approx([metres / radius, 0, 0, 0, 0, 0.01], rel=2e-3)
    assert "hand_speed" in servos.clamps


def test_a_joint_whose_speed_limit_is_zero_does_not_hold_up_the_others(so101):
    servos = Servos(so101, limits=Limits.of(so101).tightened(speed=moved(six(9), PAN, -9)))
    assert servos.step(ask(moved(POSE, ROLL, 0.1))) == pytest.approx(moved(six(0), ROLL, 0.1))


def test_the_hands_step_is_measured_the_way_that_it_goes(so101):
    servos, hand = Servos(so101), so101.hand.position
    step = servos.step(ask(POSE - six([0, 0.11, 0.11, 0.11, 0, 0])))
    assert np.linalg.norm(hand(POSE + step) - hand(POSE)) == pytest.approx(0.02, rel=0.02)


def test_motion_begins_slowly_after_an_arming_and_after_being_passive(so101):
    servos = Servos(so101, warm=False)

    def shares(steps):
        command = ask(moved(POSE, GRIPPER, 1.2), kp=moved(six(0), GRIPPER, 0.5))
        return [servos.step(command)[GRIPPER] / STEP for _ in range(steps)]

    assert shares(3) == pytest.approx([0.3, 0.35, 0.4])
    servos.step(PASSIVE)
    assert shares(2) == pytest.approx([0.3, 0.35])
    servos.limiter.restart(POSE)
    assert servos.limiter.command.kp.all()
    assert shares(1) == pytest.approx([0.3])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_does_not_run_away_from_a_blocked_joint_but_may_come_back(so101, sign):
    servos = Servos(so101)
    for _ in range(5):
        servos.step(ask(POSE + six([0, 0, 0, 0, sign, 1])))
    lead = [0, 0, 0, 0, sign * 2 * 2.94 / 17.8, 5 * STEP]
    assert servos.answer.position - POSE == pytest.approx(lead)
    servos.q = moved(POSE, ROLL, -sign * 0.1)
    assert servos.step(ask(moved(POSE, ROLL, sign)))[ROLL] == pytest.approx(0, abs=1e-9)
    assert servos.step(ask(POSE))[ROLL] == pytest.approx(-sign * STEP)


@pytest.mark.parametrize(("stop", "sign"), [(2.84121, 1), (-2.74385, -1)])
@pytest.mark.parametrize(("short", "step"), [(0.1, 0.06), (-0.15, 0)])
def test_a_target_stays_short_of_a_stop_or_gets_no_further_past_it(so101, stop, sign, short, step):
    pose = moved(POSE, ROLL, stop - sign * short - POSE[ROLL])
    servos = Servos(so101, pose)
    assert servos.step(ask(moved(pose, ROLL, sign)))[ROLL] == pytest.approx(sign * step)
    assert servos.clamps == {"position"}


def test_sliding_along_a_wall_is_counted_and_keeps_to_the_speeds(so101):
    servos, random = (
        Servos(so101, pose := np.array([0.75, 0.3, -0.4, 0, 0, 0.5])),
        np.random.default_rng(0),
    )
    for _ in range(30):
        step = servos.step(ask(pose + random.uniform([0.5, 0, -1, -1, -1, 0], 1)))
        hands = so101.hand.position(np.array([servos.q, servos.q + step]))
        assert np.abs(step).max() <= STEP + 1e-9 and np.linalg.norm(hands[1] - hands[0]) < 0.0205
        servos.q = servos.answer.position
    assert servos.limiter.clamps["workspace"] > 10
    assert servos.q[PAN] > pose[PAN] + 0.1


def test_a_jaw_goes_no_faster_than_the_lift_that_keeps_it_off_the_table(so101):
    """Every corner that is under the table at the start, as a wrong `hand.table` would put it."""
    random, outline = np.random.default_rng(0), so101.outline

    def depths(target):
        return np.minimum(outline.heights(target - outline.load(target) / 17.8), 0)

    poses = [q for q in so101.sample_poses(300) if depths(q)[-1] < 0][:30]
    assert len(poses) == 30
    for pose in poses:
        servos = Servos(so101, pose)
        step = servos.step(ask(pose + random.uniform(-2, 2, 6)))
        assert (depths(pose + step) - depths(pose)).min() > -5e-4


def test_the_thermal_model_is_told_the_torque_within_the_limit(so101):
    servos = Servos(so101)
    servos.step(ask(POSE, limit=1.6))
    servos.limiter.observe(Reading(1, POSE + six([1, -1, 0.01, 0, 0, 1]), six(0)), holding=False)
    assert servos.limiter.torque == pytest.approx([-1.6, 1.6, -0.178, 0, 0, -0.8])


@pytest.mark.parametrize(("share", "clamps"), [(0.5, {"gain"}), (1 + 5e-6, set())])
def test_a_softer_gain_counts_as_clamped_and_a_rounded_one_does_not(so101, share, clamps):
    servos = Servos(so101)
    servos.step(ask(POSE, kp=share * so101.servo.kp, limit=so101.allowed.torque))
    assert servos.clamps == clamps
