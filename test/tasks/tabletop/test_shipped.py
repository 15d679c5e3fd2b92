import pytest

from sim2real import Policy
from sim2real.evaluate.tabletop import Setting, score_episodes


@pytest.mark.parametrize("name", ["so101_reach", "so101_pick_place"])
def test_a_shipped_student_succeeds_in_a_world_that_it_never_saw(so101, name):
    tally = score_episodes(Setting(Policy.load(name), so101, "pybullet", "field", "unseen"), 3)
    assert sum(tally.scores) >= 2, tally.why()
    assert not tally.faults
