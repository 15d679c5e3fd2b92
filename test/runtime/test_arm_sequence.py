"""The sequence on an arm that is at once where its targets and its weight put it."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from arm_rig import GRIPPER, PAN, drifter, moved, six
from safety_rig import with_keys
from sim2real import RobotState
from sim2real.errors import Refusal
from sim2real.runtime.wiring import require_time_to_sit, sequence_for
from sim2real.safety.limits import Limits

TURN = moved(six(0), PAN, 0.02)


class Player:
    def __init__(self, profile, drift=TURN, power=1.0, **keys):
        policy, self.profile = drifter(profile, drift, **keys), profile
        limits = Limits.of(profile)
        limits = replace(limits, power=power)
        self.sequence = sequence_for(profile, policy, limits)
        self.sequence.set_armed(True)
        self.q, self.least, self.phases, self.targets = profile.keys.poses.rest, six(-9), [], []

    def play(self, seconds, *calls):
        for call in calls:
            getattr(self.sequence, call)()
        for _ in range(round(seconds / 0.05)):
            command = self.sequence.step(RobotState(self.q, six(0)), 0)
            self.phases.append(self.sequence.phase.value)
            if command.kp.any():
                self.targets.append(target := command.position)
                self.q = np.maximum(target - self.profile.outline.load(target) / 17.8, self.least)
        return self.targets[-1]

    def spells(self):
        return [(phase, round(len([*run]) * 0.05, 3)) for phase, run in groupby(self.phases)]


def test_an_arm_stands_runs_from_where_it_is_and_goes_back_to_rest_without_a_jump(so101):
    player, poses = Player(so101), so101.keys.poses
    assert player.play(2.1, "stand") == pytest.approx(poses.stand)
    assert player.play(0.05, "start")[PAN] == pytest.approx(0.02)
    assert player.play(0.95)[PAN] == pytest.approx(0.4)
    before = len(player.targets)
    assert player.play(4.1, "sit") == pytest.approx(poses.rest)
    assert player.spells() == [
        ("standing_up", 2), ("standing", 0.1), ("running", 1),
        ("stopping", 2), ("sitting_down", 2), ("passive", 0.1),
    ]  # fmt: skip
    assert np.abs(player.targets[before] - player.targets[before - 1]).max() < 0.003


def test_absolute_actions_fade_in(so101):
    player = Player(so101, 10 * TURN, action={"scale": 1})
    assert player.play(2.15, "stand", "start")[PAN] == pytest.approx(0.1)
    assert player.play(0.2)[PAN] == pytest.approx(0.2)


def test_a_grip_is_kept_until_the_policy_starts_again(so101):
    player = Player(so101, moved(six(0), GRIPPER, -0.02))
    player.play(2, "stand", "start")
    player.least = moved(six(-9), GRIPPER, 9.3)
    grip = player.play(0.8)[GRIPPER]
    assert grip == pytest.approx(0.18, abs=0.001)
    assert player.play(2.5, "stand")[GRIPPER] == grip
    assert player.play(2, "start")[GRIPPER] == 0.5
    player.play(0.8)
    assert player.play(4.1, "sit")[GRIPPER] == pytest.approx(grip)


def test_sitting_calls_off_standing_up(so101):
    player = Player(so101)
    player.play(0.5, "stand")
    assert player.play(2.05, "sit") == pytest.approx(so101.keys.poses.rest)
    assert player.spells() == [("standing_up", 0.5), ("sitting_down", 2), ("passive", 0.05)]


def test_moves_take_longer_at_low_power_from_far_away_and_for_an_arm_held_back(so101):
    slow, far, held = Player(so101, power=0.5), Player(so101), Player(so101)
    far.q = far.q + six([0, 0, 0, 0, 4, 0])
    held.least = moved(six(-9), PAN, 9.2)
    for player in (slow, far, held):
        player.play(4.5, "stand")
    # The roll's 4 rad, with a peak of 1.5 times the mean, at 0.35 of 4 rad/s.
    assert [player.spells()[0][1] for player in (slow, far, held)] == [4, 4.25, 4]


def test_a_state_that_is_not_finite_does_not_break_a_move(so101):
    player = Player(so101)
    player.q = six(np.nan)
    assert np.isfinite(player.play(0.05, "stand")).all()


def test_the_monitor_must_wait_for_an_arm_to_come_back_from_anywhere(so101):
    require_time_to_sit(so101)
    with pytest.raises(Refusal, match="sit_timeout of 5 s"):
        require_time_to_sit(with_keys(so101, "hazards", sit_timeout=5))


def test_an_arm_takes_no_recovery_policy(so101, walker):
    policy = drifter(so101, TURN)
    with pytest.raises(Refusal, match="fixed base and cannot fall"):
        sequence_for(so101, policy, Limits.of(so101), recovery=walker)


def test_an_industrial_arm_does_not_unwind_a_whole_turn_to_stand(drafted):
    ur5 = drafted("ur5")
    sequence = sequence_for(ur5, drifter(ur5, TURN), Limits.of(ur5))
    sequence.set_armed(True)
    sequence.step(RobotState(ur5.keys.poses.stand + 2 * np.pi * np.eye(6)[5], six(0)), 0)
    with pytest.raises(Refusal, match=r"wrist_3_joint is at 6\.0.*Jog"):
        sequence.stand()
    sequence.step(RobotState(start := ur5.keys.poses.stand + 1, six(0)), 0)
    sequence.stand()
    first = sequence.step(RobotState(start, six(0)), 0)
    assert first.position == pytest.approx(start, abs=0.002)  # with no lift for a sag
