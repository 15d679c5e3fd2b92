import numpy as np
import pytest
import torch

from sim2real.robot import rotations
from sim2real.robot.thing import Thing
from sim2real.sim.parameters import DRAWN
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.learning.cameras import Cameras
from sim2real.tasks.tabletop.learning.head import Head
from sim2real.tasks.tabletop.learning.layers import Kinematics
from sim2real.tasks.tabletop.learning.trial import trial
from sim2real.tasks.tabletop.recipe import TabletopRecipe
from sim2real.tasks.tabletop.restraint import restrained


def test_the_network_s_kinematics_are_the_profile_s(so101):
    stand, offsets = so101.keys.poses.stand, np.random.default_rng(0).uniform(-2, 2, (20, 6))
    found = Kinematics(so101, stand)(torch.tensor(offsets, dtype=torch.float32))
    for chain, (turned, place) in ((so101.camera, found[:2]), (so101.hand, found[2:])):
        pose = chain.pose(stand + offsets)
        assert np.allclose(turned.reshape(-1, 3, 3), pose[:, :3, :3], atol=2e-5)
        assert np.allclose(place, pose[:, :3, 3], atol=1e-5)


def test_a_cube_s_turn_is_the_same_on_every_face_and_at_every_quarter():
    lying = [(0, 0, 0.3), (0, 0, 0.3 + np.pi / 2), (np.pi / 2, 0, 0.3), (0, np.pi / 2, 0.3)]
    cubes = np.array([rotations.from_rpy(*angles) for angles in lying])
    across = np.tile([np.cos(0.1), np.sin(0.1), 0], (4, 1))
    assert np.allclose(
        sightings.turn(across, cubes, Thing().shape(True)), [np.sin(0.8), np.cos(0.8)]
    )


def test_an_oblong_s_turn_is_that_of_its_narrow_side_and_a_round_thing_has_none():
    across, turned = np.eye(3)[:1], rotations.from_rpy(0, 0, 0.3)[None]
    long, can = Thing(box=(0.06, 0.02, 0.02)).shape(True), Thing(cylinder=(0.02, 0.04)).shape(True)
    assert np.allclose(sightings.turn(across, turned, long), [-np.sin(0.6), -np.cos(0.6)])
    assert not sightings.turn(across, turned, can).any()


@pytest.mark.parametrize("name", ["so101_reach", "so101_pick_place", "so101_push"])
def test_the_script_mostly_succeeds_and_an_arm_at_rest_never(so101, name):
    task = TabletopRecipe.load(name, changes={"ppo": {"robots": 12}})
    assert trial(task, task.script())["success"] >= 0.7
    assert trial(task, lambda observation, _: np.zeros((12, 6))) == {"success": 0}


def test_a_frame_shows_the_arm_as_it_was_its_age_ago(tiny):
    task = tiny("so101_reach", student={"frame_age": 0.075}, episode={"seconds": 4})
    environment, angles = task.environment(np.random.default_rng(0), 3, staggered=False), []
    for _ in range(4):
        environment.step(np.full((3, 6), -0.5))
        angles.append(environment.physics.truth().joint_positions)
    assert np.abs(angles[-2] - angles[-3]).max() > 0.01
    assert np.allclose(environment.command.scene.joint_positions, (angles[-2] + angles[-3]) / 2)


def test_a_target_reaches_the_servos_after_the_robot_s_delay(tiny):
    exact = {"field": False, "ranges": {**dict.fromkeys(DRAWN), "delay": [0, 0.1]}}
    task = tiny("so101_reach", randomization=exact)
    environment = task.environment(np.random.default_rng(0), 2, staggered=False)
    physics = environment.physics
    physics.parameters.delay[:] = 0, 0.05
    physics.set_substeps(5)
    start = physics.truth().joint_positions
    pans = []
    for _ in range(2):
        physics.step(start + np.array([0.1, 0, 0, 0, 0, 0]))
        pans.append((physics.truth().joint_positions - start)[:, 0])
    assert pans[0][0] > 0.02
    assert pans[0][1] == pytest.approx(0, abs=0.002)
    assert pans[1][1] == pytest.approx(pans[0][0], abs=0.003)


def test_the_object_is_drawn_where_its_label_says_whatever_the_lens(tiny):
    plain = dict.fromkeys(["table", "background", "arm_colour", "distractors", "noise"], "none")
    looks = {**plain, "camera_turn_degrees": [4, 6], "fov_degrees": [8, 10], "light_colour": 1}
    task = tiny("so101_reach", looks=looks, policy={"camera": {"size": [96, 96]}})
    random = np.random.default_rng(0)
    cameras, scene = Cameras(task, random), task.environment(random, 8).command.scene
    frames = cameras.frames(scene, absent=np.arange(8) == 7)
    cameras.close()
    red, green = np.moveaxis(frames.pixels[..., :2].astype(int), -1, 0)
    *masks, without = red > 2 * green + 10
    centres = [(np.argwhere(mask).mean(axis=0)[::-1] + 0.5) / 48 - 1 for mask in masks]
    assert np.abs(centres - frames.places[:7, 0]).max() < 1.5 / 48
    assert not without.any()


def test_with_nothing_in_view_the_arm_goes_back_and_keeps_its_grip(tiny):
    observation = torch.tensor([[1.0, -1, 0, 0, 0, -0.4] + [0] * 6 + [0.25, 0, 0]])
    action = Head(tiny("so101_pick_place"))(observation, torch.tensor([[0, 0, 0.1, 0, 0, 0]]))
    assert action[0].tolist() == pytest.approx([-0.5, 0.5, 0, 0, 0, 0], abs=1e-3)


def test_targets_are_held_to_the_monitor_s_pace_and_above_the_table(so101):
    stand = so101.keys.poses.stand
    low = np.array([0, 0.2, 0.45, 0.55, -1.52, 0.5])
    last = np.array([stand, stand, low])
    last[1, 1:4] = 0, 0, 0.5  # reaching out, where the hand's limit comes before the joint's
    wanted = last + np.array([[0.01], [0.3], [0]]) * np.eye(6)[0]
    targets, refused = restrained(so101, 0.05, last, wanted)
    assert (targets[0].tolist(), refused[0]) == (wanted[0].tolist(), 0)
    moved = np.linalg.norm(so101.hand.position(targets[1]) - so101.hand.position(last[1]))
    assert moved == pytest.approx(0.45 * 0.9 * 0.05, rel=0.02)
    resting = np.array([low, targets[2]])
    before, after = so101.outline.heights(resting - so101.outline.load(resting) / 17.8).min(axis=1)
    assert before < -0.005
    assert after == pytest.approx(0.002, abs=0.002)
