"""The sequence alone, on a robot that is held in one state."""

from itertools import groupby

import numpy as np
import pytest

from safety_rig import with_keys
from sim2real import Policy, RobotState
from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.phase import Phase
from sim2real.runtime.wiring import require_time_to_sit, sequence_for
from sim2real.safety.limits import Limits
from tiny_policies import statue

REST = np.array([0, 1.36, -2.65] * 4)
STAND = np.array([0, 0.8, -1.5] * 4)


class Player:
    def __init__(self, profile, policy, pose=REST, recovery=None):
        self.sequence = sequence_for(profile, policy, Limits.of(profile), recovery=recovery)
        self.sequence.set_armed(True)
        self.state, self.phases, self.commands = RobotState(pose, np.zeros(12)), [], []

    def play(self, seconds, *calls, goal=(0, 0, 0)):
        for call in calls:
            getattr(self.sequence, call)()
        period = self.sequence.policy.period
        for _ in range(round(seconds / period)):
            now = len(self.phases) * period
            self.sequence.goals.request(goal, now)
            self.commands.append(self.sequence.step(self.state, now))
            self.phases.append(self.sequence.phase)
        return self.commands[-1]

    def spells(self):
        period = self.sequence.policy.period
        return [(phase, round(len([*run]) * period, 3)) for phase, run in groupby(self.phases)]


def with_contract(policy, **keys):
    contract = Contract.parse(policy.contract.to_data() | keys, "the test")
    return Policy(policy.model, policy.source, contract)


def test_it_neither_stands_unarmed_nor_walks_from_lying(go2, walker):
    sequence = sequence_for(go2, walker, Limits.of(go2))
    for call in (sequence.stand, sequence.start):
        with pytest.raises(Refusal, match="safety/arm"):
            call()
    sequence.set_armed(True)
    with pytest.raises(Refusal, match="policy/stand"):
        sequence.start()
    passive = sequence.step(RobotState(REST, np.ones(12)), 0.0)
    assert passive.torque(STAND, np.ones(12)).tolist() == [-3] * 12


@pytest.mark.parametrize("period", [0.01, 0.02, 0.1])
def test_each_phase_lasts_the_same_time_at_any_period(go2, walker, period):
    player = Player(go2, with_contract(walker, period=period))
    player.play(2.5, "stand")
    player.play(1.0, "start", goal=(0.79, 0, 0))
    player.play(3.0, "sit", goal=(0.79, 0, 0))
    assert player.spells() == [
        (Phase.STANDING_UP, 2.0),
        (Phase.STANDING, 0.5),
        (Phase.RUNNING, 1.0),
        (Phase.STOPPING, 0.9),  # 0.2 to brake, 0.4 to settle and 0.3 to hand over
        (Phase.SITTING_DOWN, 1.8),
        (Phase.PASSIVE, 0.3),
    ]


def test_splayed_legs_are_tucked_in_from_where_they_are_before_the_robot_rises(go2, walker):
    splayed = REST + np.array([0.5, 0, 0] * 4)
    player = Player(go2, walker, splayed)
    assert player.play(0.02, "stand").position == pytest.approx(splayed, abs=0.003)
    assert player.play(0.48).position == pytest.approx(REST)
    assert player.play(1.5).position == pytest.approx(STAND)
    assert np.abs(np.diff([c.position for c in player.commands], axis=0)).max() < 1.6 * 0.02


def test_a_robot_that_stands_already_is_not_folded_first(go2, walker):
    player = Player(go2, walker, STAND + 0.1)
    player.play(1.6, "stand")
    assert player.spells() == [(Phase.STANDING_UP, 1.5), (Phase.STANDING, 0.1)]
    assert np.abs([c.position - STAND for c in player.commands]).max() <= 0.1


def test_sitting_on_the_way_up_turns_back_from_where_the_target_is(go2, walker):
    player = Player(go2, walker)
    halfway = player.play(1.2, "stand", "start").position
    assert player.play(0.02, "sit").position == pytest.approx(halfway, abs=0.001)
    assert not player.play(2.0).kp.any()
    assert [phase for phase, _ in player.spells()] == ["standing_up", "sitting_down", "passive"]


def test_torque_is_continuous_across_each_hand_over(go2, walker):
    player = Player(go2, walker, STAND + 0.1)
    player.play(1.6, "stand")
    player.play(1.0, "start")
    player.play(1.0, "stand")
    player.play(2.0, "sit")
    state = player.state.joint_positions, player.state.joint_velocities
    jumps = np.abs(np.diff([c.torque(*state) for c in player.commands], axis=0)).max(axis=1)
    changes = zip(jumps, player.phases, player.phases[1:], strict=False)
    over = [jump for jump, old, new in changes if old is not new and new is not Phase.STOPPING]
    assert len(over) == 5
    assert max(over) < 0.5


def test_leaving_armed_goes_passive_and_leaves_no_memory(go2, walker):
    player = Player(go2, walker, STAND)
    first = player.play(2.5, "stand", "start", goal=(1, 0, 0))
    player.sequence.set_armed(False)
    player.sequence.set_armed(True)
    assert not player.play(0.1, goal=(1, 0, 0)).kp.any()
    assert not player.sequence.goals.goal.any()
    again = player.play(2.5, "stand", "start", goal=(1, 0, 0))
    assert np.array_equal(first.table(), again.table())


def test_joints_are_matched_by_name_and_the_policys_torque_limit_only_tightens(go2, walker):
    names = [*go2.joints[3:], *go2.joints[:3]]
    own = {"joints": names, "kp": list(range(20, 32)), "torque_limit": 30}
    pose = STAND + np.arange(12) / 100
    policy = with_contract(walker, **own, default_pose=np.roll(pose, -3).tolist())
    player = Player(go2, policy, pose)
    assert player.play(1.6, "stand").position == pytest.approx(pose)
    running = player.play(0.4, "start")
    assert running.kp.tolist() == [29, 30, 31, *range(20, 29)]
    assert running.limit[:3].tolist() == [23.7, 23.7, 30]

    twin = with_contract(policy)
    for _ in range(20):
        alone = twin.act(RobotState(np.roll(pose, -3), np.zeros(12)), (0, 0, 0))
    assert running.position == pytest.approx(np.roll(alone.position, 3))


GETS_UP = {"goal": {"kind": "recovery"}, "kp": 25}


def test_a_recovery_runs_until_told_to_sit_and_never_leads_to_walking(go2):
    player = Player(go2, statue(go2), recovery=statue(go2, **GETS_UP))
    assert player.play(1, "recover").kp == pytest.approx(25)
    for call in (player.sequence.stand, player.sequence.start):
        with pytest.raises(Refusal, match="not armed"):
            call()
    assert not player.play(3, "sit").kp.any()
    expected = [(Phase.RECOVERING, 1.3), (Phase.SITTING_DOWN, 1.8), (Phase.PASSIVE, 0.9)]
    assert player.spells() == expected


def test_a_recovery_that_is_called_off_on_its_back_goes_limp_at_once(go2):
    player = Player(go2, statue(go2), recovery=statue(go2, **GETS_UP))
    player.state = RobotState(REST, np.zeros(12), np.array([1.0, 0, 0, 0]))
    player.play(1, "recover")
    player.play(1, "sit")
    assert player.spells() == [(Phase.RECOVERING, 1), (Phase.PASSIVE, 1)]


def test_without_a_recovery_policy_the_robot_stays_passive(go2):
    assert not Player(go2, statue(go2)).play(0.1, "recover").kp.any()


@pytest.mark.parametrize(
    ("walking", "recovery", "words"),
    [
        (GETS_UP, GETS_UP, "not 'velocity'. Pass it as recovery"),
        ({}, {}, "not 'recovery'"),
        ({}, GETS_UP | {"period": 0.04}, "policy.period 0.02"),
        ({}, GETS_UP | {"robot": "go1"}, "for the robot 'go1'"),
    ],
)
def test_neither_kind_of_policy_takes_the_others_place(go2, walking, recovery, words):
    with pytest.raises(Refusal, match=words):
        Player(go2, statue(go2, **walking), recovery=statue(go2, **recovery))


def test_the_monitors_patience_must_outlast_a_sit_from_full_speed(go2):
    player = Player(go2, statue(go2))
    player.play(4, "stand", "start", goal=(1.2, 0, 0))
    player.play(4, "sit")
    took = sum(s for phase, s in player.spells() if phase in (Phase.STOPPING, Phase.SITTING_DOWN))
    assert took == pytest.approx(2.8, abs=0.03)
    require_time_to_sit(with_keys(go2, "hazards", sit_timeout=3.1))
    with pytest.raises(Refusal, match=r"sit_timeout of 3 s, but .* take 3\.1 s"):
        require_time_to_sit(with_keys(go2, "hazards", sit_timeout=3.0))
