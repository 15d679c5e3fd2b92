import pytest

from sim2real.nodes.autopilot.roll_call import RollCall


def roll_call(seconds, asleep):
    """The nodes that are ever missed. Each reports twice a second, unless `asleep(name, time)`."""
    roll, missed, due = RollCall(["monitor", "policy"], 0.0), set(), {"monitor": 0, "policy": 0}
    for now in (tick / 50 for tick in range(50 * seconds)):
        if asleep("autopilot", now):
            continue
        roll.tick(now)
        missed |= set(roll.silent)
        for name in due:
            if now >= due[name] and not asleep(name, now):
                roll.hear(name)
                due[name] = now + 0.5
    return missed


@pytest.mark.parametrize("start", [1.0, 1.2, 1.49])
@pytest.mark.parametrize("who", ["monitor", "autopilot", "monitor policy autopilot"])
def test_a_stall_of_half_a_second_is_no_death(who, start):
    assert roll_call(5, lambda name, now: name in who and start <= now < start + 0.5) == set()


def test_a_pause_of_the_whole_computer_is_no_death_however_long():
    assert roll_call(40, lambda _, now: 1 < now < 31) == set()


def test_a_dead_node_is_missed_within_two_seconds_and_no_other():
    assert roll_call(3, lambda name, now: name == "monitor" and now > 1) == {"monitor"}
