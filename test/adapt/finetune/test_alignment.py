from dataclasses import replace

import numpy as np
import pytest
import torch

from sim2real.adapt.finetune.choices import Choices
from sim2real.adapt.finetune.parent import Parent
from sim2real.errors import Refusal
from sim2real.tasks.velocity.finetuning import alignment as walking
from sim2real.tasks.velocity.finetuning.offline import Imitation
from sim2real.tasks.velocity.finetuning.transitions import Transitions
from sim2real.tasks.velocity.finetuning.walking import WalkingFinetuning
from studying import study


@pytest.mark.parametrize("method", ["adversarial", "mmd"])
def test_a_biased_gyro_comes_to_matter_less(go2, walker, log, method, monkeypatch):
    monkeypatch.setattr(walking, "ROBOTS", 32)
    monkeypatch.setattr(walking, "STEPS", 100)
    clean, parent = Transitions.of([log], walker.contract), Parent(walker)
    states = replace(clean.states, angular_velocity=clean.states.angular_velocity + np.r_[2, 0, 0])
    lessons = walking.WalkingAlignment(
        replace(clean, states=states), parent, 0, walker, go2, method
    )
    study(lessons, 80_000)
    assert lessons.gaps().objection is None
    with torch.no_grad():
        child, biased = lessons.child.network, lessons.observations()
        right = parent(Imitation(clean, parent, 0).observations())
        before, after = ((network(biased) - right).square().mean() for network in (parent, child))
        change = child(lessons.draw()).numpy() - lessons.answers
    assert after < 0.9 * before
    assert np.mean(change**2) < 0.01 * lessons.answers.var(axis=0).mean()


def test_a_policy_without_a_camera_has_no_pixels_to_adapt(go2, walker, log):
    with pytest.raises(Refusal, match="has no camera"):
        WalkingFinetuning(walker, go2, [log], Choices("pixel"))
