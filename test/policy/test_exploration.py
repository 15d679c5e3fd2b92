import math

import numpy as np
import pytest

from sim2real import RobotState
from sim2real.errors import Refusal
from sim2real.policy.exploration import Exploration
from sim2real.policy.phase import Phase
from sim2real.runtime.wiring import sequence_for
from sim2real.safety.limits import Limits
from tiny_policies import statue


def test_noise_is_bounded_and_remembers_a_tenth_of_a_second():
    explore = Exploration(0.1, 12, 0.02, seed=0)
    noise = np.array([explore() for _ in range(3000)])
    assert np.abs(noise).max() == 0.1
    assert noise.std() == pytest.approx(0.048, abs=0.002)  # 0.05, less the cut tails
    correlation = np.mean(noise[5:] * noise[:-5]) / noise.var()
    assert correlation == pytest.approx(1 / math.e, abs=0.03)


@pytest.mark.parametrize("bound", [-0.01, 0.21, math.nan, math.inf])
def test_a_bound_out_of_range_is_refused(bound):
    with pytest.raises(Refusal, match=r"from 0 to 0\.2"):
        Exploration(bound, 12, 0.02)


def test_noise_is_added_only_while_the_policy_alone_runs(go2):
    stand = go2.keys.poses.stand
    sequence = sequence_for(go2, statue(go2), Limits.of(go2))
    sequence.explore = Exploration(0.1, 12, 0.02, seed=0)
    sequence.set_armed(True)
    sequence.stand()
    sequence.start()
    noisy = 0
    for step in range(400):
        if step == 200:
            sequence.sit()
        command = sequence.step(RobotState(stand, np.zeros(12)), step * 0.02)
        if sequence.noise.any():
            noisy += 1
            assert sequence.phase is Phase.RUNNING
            assert command.position == pytest.approx(stand + sequence.noise)
    assert noisy == 200 - round((go2.keys.standing.seconds + 0.3) / 0.02)
