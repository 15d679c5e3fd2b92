"""Several policies in one sequence, on a robot that is held in one state."""

from itertools import groupby

import numpy as np
import pytest
from pytest import approx

from arm_rig import PAN, drifter, moved, six
from sim2real import Policy, RobotState
from sim2real.errors import Refusal
from sim2real.policy.contract import Goal
from sim2real.policy.goal import PositionGoal
from sim2real.policy.phase import Phase
from sim2real.runtime.switching import begin_with_task, names_of
from sim2real.runtime.wiring import allowances, sequence_for, shared_limits
from tiny_policies import statue

STAND = np.array([0, 0.8, -1.5] * 4)
CROUCH = np.array([0, 1.0, -1.9] * 4)


def named(source, policy):
    return Policy(policy.model, source, policy.contract)


class Player:
    def __init__(self, profile, power=1.0, recovery=None, **policies):
        first, *others = policies = [named(*pair) for pair in policies.items()]
        limits = shared_limits(profile, policies, power)
        self.sequence = sequence_for(profile, first, limits, recovery=recovery, others=others)
        self.sequence.set_armed(True)
        self.state = RobotState(profile.keys.poses.stand, np.zeros(len(profile.joints)))
        self.now, self.turns, self.commands, self.goals = 0.0, [], [], []

    def play(self, seconds, *calls, select=None, goal=None):
        sequence, end = self.sequence, self.now + seconds - 1e-9
        for call in calls:
            getattr(sequence, call)()
        if select:
            sequence.select(select)
        self.turns, self.commands, self.goals = [], [], []
        while self.now < end:
            if goal is not None:
                sequence.goals.request(goal, self.now)
            self.commands.append(sequence.step(self.state, self.now))
            self.turns.append((sequence.names[sequence.active], sequence.phase, sequence.period))
            self.goals.append(sequence.goals.goal)
            self.now += sequence.period
        runs = ((key, len([*run])) for key, run in groupby(self.turns))
        return [(name, phase.value, round(n * period, 3)) for (name, phase, period), n in runs]


@pytest.fixture
def pair(go2):
    low = statue(go2, default_pose=CROUCH.tolist(), kp=20, kd=1, period=0.025, torque_limit=10)
    return {"tall": statue(go2), "low": low}


@pytest.fixture
def walking(go2, pair):
    player = Player(go2, **pair)
    player.play(2, "stand", "start")
    return player


def test_the_torque_goes_smoothly_from_the_last_command_to_the_new_policys(walking):
    assert walking.play(0.2, select="low") == [("low", "running", 0.2)]
    shares = np.array([5 / 32, 1 / 2, 27 / 32, 1, 1, 1, 1, 1])  # 3s² − 2s³ in four steps
    thighs = [command.torque(STAND, np.zeros(12))[1] for command in walking.commands]
    assert thighs == approx(shares * 20 * 0.2)
    assert [command.kd[1] for command in walking.commands] == approx(2 - shares)
    assert {command.limit[1] for command in walking.commands} == {10}
    walking.play(0.6)
    walking.play(0.14, select="tall")
    assert [command.limit[1] for command in walking.commands] == [10] * 5 + [23.7] * 2


def test_a_policy_keeps_the_robot_for_a_while_however_often_another_is_asked_for(walking):
    walking.play(0.025, select="low")
    turns = walking.play(0.775, select="tall")
    assert turns == [("low", "running", 0.575), ("tall", "running", 0.2)]


@pytest.mark.parametrize(("speed", "braking"), [(0.6, 0), (1.0, 0.38)])
def test_a_fast_robot_slows_down_before_it_changes_its_policy(walking, speed, braking):
    walking.play(1, goal=(speed, 0, 0))
    walking.play(1, select="low", goal=(speed, 0, 0))
    before = [turn[0] for turn in walking.turns].count("tall")
    assert 0.02 * before == approx(braking, abs=0.021) and walking.goals[-1][0] == speed


def test_it_stops_into_the_pose_of_the_policy_that_ran_last(walking):
    walking.play(0.05, select="low")
    assert [turn[:2] for turn in walking.play(1, "stand")][-1] == ("low", "standing")
    assert walking.commands[-1].position == approx(CROUCH)


def test_a_standing_robot_glides_to_the_new_policys_pose_before_it_may_run(go2, pair):
    player = Player(go2, **pair)
    player.play(2, "stand")
    turns = player.play(1.525, "start", select="low")
    assert turns == [("low", "standing_up", 1.5), ("low", "running", 0.025)]
    knees = [STAND[2], *(command.position[2] for command in player.commands)]
    assert knees[-1] == approx(-1.9) and np.abs(np.diff(knees)).max() < 1.5 * 0.4 / 60


def test_a_choice_waits_while_it_stands_up_or_sits_down_and_outlasts_a_stop(go2, pair):
    player = Player(go2, **pair)
    player.play(0.5, "stand")
    assert player.play(1.5, select="low") == [
        ("tall", "standing_up", 1.0),
        ("low", "standing_up", 0.5),
    ]
    player.play(0.5, "sit")
    turns = player.play(2, select="tall")
    assert (turns[0][:2], turns[-1][:2]) == (("low", "sitting_down"), ("tall", "passive"))
    player.sequence.select("low")
    player.sequence.set_armed(False)
    assert player.play(0.025) == [("low", "passive", 0.025)]


@pytest.mark.parametrize("power", [1, 0.5])
def test_no_policy_is_given_a_goal_beyond_its_own(go2, power):
    fast = statue(go2, goal={"limit": [1.2, 0.2, 1]})
    slow = statue(go2, goal={"limit": [0.4, 0.6, 1], "range": [[0, 0.4], [-0.6, 0.6], [0, 0]]})
    player, wish = Player(go2, power, fast=fast, slow=slow), (2, 2, 2)
    player.play(3, "stand", "start", goal=wish)
    caps = {"fast": power * np.array([1.2, 0.2, 1]), "slow": power * np.array([0.4, 0.6, 0])}
    for name in ("slow", "fast"):
        assert player.play(1, select=name, goal=wish)[-1][2] >= 0.4
        for (turn, _, _), goal in zip(player.turns, player.goals, strict=True):
            assert (goal <= caps[turn]).all()
        assert player.goals[-1] == approx(caps[name])
    player.play(0.48, select="slow")  # The last wish was capped for the other.
    assert player.turns[-1][0] == "slow" and player.goals[-1][0] <= caps["slow"][0]


def test_a_policy_starts_afresh_each_time_but_keeps_its_task(go2, walker):
    player = Player(go2, walk=walker, gaits=Policy.load("go2_gaits"))
    begin_with_task(player.sequence.policies, "pace")
    player.play(2, "stand", "start")
    seen = []
    for _ in range(2):
        player.play(0.7, select="gaits")
        seen.append(player.sequence.policy.observation)
        player.play(0.7, select="walk")
    assert seen[0].tolist() == seen[1].tolist() and player.sequence.policies[1].task == "pace"
    with pytest.raises(Refusal, match=r"gaits has no task 'pase'\. Did you mean 'pace'"):
        begin_with_task(player.sequence.policies, "pase")


def test_a_recovery_runs_at_its_own_rate_whichever_policy_fell(go2, pair):
    player = Player(go2, recovery=Policy.load("go2_recover"), **pair)
    player.play(0.1, select="low")
    assert player.play(0.1, "recover") == [("tall", "recovering", 0.1)]
    player.sequence.set_armed(False)
    assert player.play(0.1) == [("low", "passive", 0.1)]


def test_the_shared_limits_are_the_loosest_policys_and_each_has_its_own(go2):
    policies = [statue(go2, torque_limit=limit) for limit in (10, 30)]
    assert shared_limits(go2, policies, 0.5).torque[:3].tolist() == [11.85, 11.85, 15]
    assert [own.torque[2] for own in allowances(go2, policies, 0.5)] == [5, 15]


def test_an_arm_switches_only_at_a_standstill_and_takes_its_goal_along(so101):
    def placer(turn, radius):
        region = {"radius": [0.1, radius]}
        goal = {"kind": "pick_place", "default": [0.1, 0, 0], "region": region}
        return drifter(so101, moved(six(0), PAN, turn), goal=goal)

    player = Player(so101, left=placer(0.02, 0.3), right=placer(-0.02, 0.2))
    player.play(3, "stand", "start", goal=(0.25, 0, 0))
    with pytest.raises(Refusal, match="Call policy/stand first"):
        player.sequence.select_next()
    assert player.sequence.phase is Phase.RUNNING and player.sequence.selected == 0
    player.sequence.stand()
    player.sequence.select("right")
    turns = player.play(3, "start")
    assert [turn[:2] for turn in turns] == [("left", "stopping"), ("right", "running")]
    assert player.commands[-1].position[PAN] < -0.1 and player.goals[-1] == approx([0.2, 0, 0])


def test_an_arms_goal_goes_on_as_it_was_taken_and_its_limits_must_agree(so101):
    def keys(kind, radius):
        return Goal(kind=kind, default=(0.1, 0, 0), region={"radius": [0.1, radius]})

    goals = PositionGoal(keys("pick_place", 0.2))
    goals.request((0.35, 0, 0))
    goals.use(keys("pick_place", 0.4))
    assert goals.goal == approx([0.2, 0, 0])
    goals.use(keys("reach", 0.4))
    assert goals.goal == approx([0.1, 0, 0])
    with pytest.raises(Refusal, match="differ in torque_limit"):
        Player(so101, soft=drifter(so101, six(0), torque_limit=0.4), hard=drifter(so101, six(0)))


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["/m/walk.onnx", "/n/v1.2.onnx"], ("walk", "v1.2")),
        (["/r/a/policy.onnx", "/r/b/policy.onnx", "/r/c.onnx"], ("a/policy", "b/policy", "c")),
        (["/a/x/p.onnx", "/b/x/p.onnx"], ("a/x/p", "b/x/p")),
        (["/m/fast, low.onnx"], ("fast,low",)),
    ],
)
def test_names_tell_the_policies_apart(go2, sources, names):
    assert names_of([named(source, statue(go2)) for source in sources]) == names


def test_selecting_goes_round_and_refuses_what_is_not_loaded(go2, pair):
    sequence = Player(go2, **pair).sequence
    assert [sequence.select_next() for _ in range(3)] == ["low", "tall", "low"]
    with pytest.raises(Refusal, match="Did you mean 'tall'"):
        sequence.select("tal")
    with pytest.raises(Refusal, match="Only tall is loaded"):
        Player(go2, tall=pair["tall"]).sequence.select_next()
