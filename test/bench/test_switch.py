import json

import numpy as np
import pytest

from sim2real import Policy
from sim2real.bench.switch.trial import Trial
from sim2real.cli.main import main
from sim2real.robot.state import level


def test_the_shipped_policies_take_turns_at_walking(capfd):
    pytest.importorskip("pybullet")
    assert main(["bench", "switch", "--without-ros", "--switches", "3", "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["switches"], result["fell"], result["faults"]) == (3, False, [])
    assert result["speed"] == pytest.approx(0.5, abs=0.07) and result["tilt_degrees"] < 10


@pytest.mark.parametrize(("height", "fell"), [(0.3, False), (0.1, True)])
def test_a_switch_that_is_not_made_and_a_fall_each_fail(go2, walker, height, fell):
    trial = Trial(go2, [walker, Policy.load("go2_rough")], 1, 0.5)
    for now in np.arange(0, 8, 0.1):
        trial.see(now, height, level(), 0.5)
        trial.request(0)
    assert trial.over and (trial.result()["ok"], trial.result()["fell"]) == (False, fell)
