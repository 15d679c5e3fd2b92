"""Each of several policies has its own period and torque limit."""

import numpy as np
import pytest

from safety_rig import STAND, Rig, command, each
from sim2real.safety.limits import Allowance


def hand_in(rig, allowance, asked=None):
    """One state on, the last command that the monitor gets."""
    rig.commands = False
    rig.tick()
    rig.monitor.receive(asked or command(), rig.stamp, rig.now, allowance=allowance)


@pytest.mark.parametrize(("before", "period"), [(0.02, 0.1), (0.1, 0.01)])
def test_silence_is_timed_by_the_policy_whose_command_came_last(go2, before, period):
    rig = Rig(go2, before)
    hand_in(rig, Allowance(period, each(20)))
    assert rig.until(lambda: "stale_command" in rig.hazards) == pytest.approx(period + 0.065)


@pytest.mark.parametrize(("own", "asked", "limit"), [(5, 100, 5), (5, 3, 3), (500, 100, 23.7)])
def test_its_limit_only_tightens_the_profiles_and_the_commands(go2, own, asked, limit):
    rig = Rig(go2)
    hand_in(rig, Allowance(0.02, each(own)), command(limit=asked))
    assert rig.monitor.answer().limit[0] == limit


def test_a_flawed_command_changes_no_period(go2):
    rig = Rig(go2)
    hand_in(rig, Allowance(0.1, each(20)), command(position=np.nan))
    assert rig.monitor.inputs.period == 0.02 and rig.monitor.fault.name == "non_finite_command"


def test_a_slow_policys_first_command_gets_no_more_room_than_the_last_period_gave(go2):
    rig = Rig(go2)
    rig.commands = False
    rig.run(0.05)
    hand_in(rig, Allowance(0.1, each(20)), command(position=STAND + 1))
    assert rig.monitor.limiter.command.position == pytest.approx(STAND + 3 * 0.02)
