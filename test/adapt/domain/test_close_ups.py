import numpy as np
import pytest
import torch

from sim2real.robot.thing import COLOURS
from sim2real.tasks.tabletop.adaptation.close_ups import Shots, magnified
from sim2real.tasks.tabletop.adaptation.image_alignment import ImageAlignment
from sim2real.tasks.tabletop.learning.cameras import Cameras
from sim2real.tasks.tabletop.learning.distillation import Distillation
from sim2real.tasks.tabletop.learning.student import Student
from sim2real.tasks.tabletop.recipe import TabletopRecipe

RED = COLOURS["red"]


def frame(x, y, side, width=64, height=64):
    """A red square on blue, by its corner."""
    pixels = np.full((height, width, 3), (40, 90, 160), np.uint8)
    pixels[y : y + side, x : x + side] = (204, 0, 0)
    return pixels


@pytest.mark.parametrize("seed", range(6))
def test_a_magnified_object_lies_where_the_wanted_one_does_and_is_as_large(seed):
    random = np.random.default_rng(seed)
    own, wanted = (
        frame(*random.integers(8, 30, 2), random.integers(*sides), 64, 48)[None]
        for sides in ((4, 8), (4, 13))
    )
    images = torch.from_numpy(own).permute(0, 3, 1, 2).float()
    red = magnified(images, Shots.of(own, RED), Shots.of(wanted, RED), random)[:, 0].numpy() > 122
    assert (red == (wanted[..., 0] == 204)).all()


def test_an_object_that_is_missing_or_at_the_edge_is_not_whole():
    shots = Shots.of(np.array([frame(20, 20, 4), frame(20, 20, 0), frame(61, 20, 4)]), RED)
    assert shots.whole.tolist() == [True, False, False]


def test_frames_that_need_less_magnifying_are_preferred():
    shots = Shots.of(np.array([frame(20, 20, 3), frame(20, 20, 8)]), RED)
    chosen = shots.like(shots[np.ones(400, int)], np.random.default_rng(0))
    assert np.mean(chosen.areas == 64) == pytest.approx(1 - 0.5**4, abs=0.04)


@pytest.mark.parametrize("method", ["adversarial", "mmd"])
@pytest.mark.parametrize("side", [0, 4])
def test_the_encoder_gets_a_gradient_with_or_without_an_object_in_the_bag(so101, method, side):
    task, random = TabletopRecipe.load("so101_reach"), np.random.default_rng(0)
    cameras = Cameras(task, random)
    school = Distillation(task.environment(random, 2), Student(task), cameras)
    school.collect(0)
    cameras.close()
    penalty = ImageAlignment(method, school, frame(20, 20, side)[None], random)
    penalty.renew()
    penalty().backward()
    assert 0 < school.student.encoder[0].weight.grad.norm() < np.inf
