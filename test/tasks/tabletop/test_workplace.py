"""Other objects, areas, cameras and arms than the benchmark's."""

import colorsys
import contextlib

import numpy as np
import pytest
import torch
import trimesh
from pytest import approx

from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import Contract
from sim2real.robot import rotations
from sim2real.robot.thing import Thing, depth
from sim2real.robot.workplace import Workplace
from sim2real.sim import tabletop
from sim2real.sim.engine import find_engine
from sim2real.sim.looks import find_look
from sim2real.sim.parameters import nominal
from sim2real.sim.renderer import OBJECT, find_renderer
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.tabletop.grasp import plan_grasp
from sim2real.tasks.tabletop.learning.layers import Kinematics
from sim2real.tasks.tabletop.learning.trial import trial

CAN = {"cylinder": [0.02, 0.05], "mass": 0.06, "colour": "blue"}


@pytest.fixture
def wedge(tmp_path):
    """A task whose object is a mesh in mm, far from its file's origin."""
    corners = [(x, y, 0) for x in (0, 40) for y in (0, 22)] + [(0, 0, 30), (0, 22, 30)]
    trimesh.convex.convex_hull(np.add(corners, 500)).export(tmp_path / "wedge.stl")
    task = tmp_path / "task.yaml"
    task.write_text("extends: so101_pick_place\nobject: {mesh: wedge.stl, size: 0.04}\n")
    return task


def test_a_mesh_is_scaled_centred_and_kept_in_the_contract(so101, wedge):
    contract = Recipe.load(wedge).contract
    (wedge.parent / "wedge.stl").unlink()
    data = contract.to_data()
    shape = Contract.parse(data, "stored").workplace.object.shape(True)
    assert data["format"] == 5
    assert shape.extents == approx([0.04, 0.022, 0.03], abs=1e-4)
    assert trimesh.Trimesh(*shape.mesh).volume == approx(0.04 * 0.022 * 0.03 / 2, rel=0.01)
    assert contract.goal.default[2] == approx(0.015, abs=1e-4)


def test_a_mesh_in_mm_is_refused_with_the_size_to_give(so101, wedge):
    wedge.write_text(wedge.read_text().replace(", size: 0.04", ""))
    with pytest.raises(Refusal, match=r"40 m long. If that is in mm, set size: 0.04"):
        Recipe.load(wedge)


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_each_object_lies_still_and_is_seen_in_its_colour(so101, wedge, engine):
    things = Thing(**CAN), Thing(sphere=0.02, colour="green"), Recipe.load(wedge).workplace.object
    for thing, channel in zip(things, (2, 1, 0), strict=True):
        layout = tabletop.layout("pick_place", 1, workplace=Workplace(object=thing))
        stand = so101.keys.poses.stand
        robot = SimulatedRobot(
            find_engine(engine), so101, nominal(so101), pose=stand, layout=layout
        )
        for _ in range(30):
            robot.step()
        state, pixels = robot.tabletop, robot.photograph().pixels
        robot.close()
        assert state.position == approx(layout.position, abs=0.002)
        renderer = find_renderer(engine)(so101, "pick_place", workplace=layout.workplace)
        with contextlib.closing(renderer):
            shown = renderer.labels(robot.joint_positions, state.position, state.orientation)
        assert pixels[shown == OBJECT].mean(axis=0).argmax() == channel


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_a_cylinder_that_is_set_down_on_its_rim_comes_to_rest(so101, engine):
    class Tilted(tabletop.Layout):
        orientation = rotations.from_rpy(0.3, 0, 1)

    workplace = Workplace(object=Thing(cylinder=(0.016, 0.035)))
    layout = Tilted("pick_place", np.array([0.25, 0, 0.024]), workplace=workplace)
    robot = SimulatedRobot(find_engine(engine), so101, nominal(so101), layout=layout)
    speeds = [robot.step() and robot.tabletop.speed for _ in range(150)]
    robot.close()
    assert max(speeds[:50]) > 0.05
    assert max(speeds[100:]) < 0.01


def test_how_far_a_tilted_object_reaches_down():
    up = np.array([0.6, 0, 0.8])
    assert depth(Thing(box=(0.04, 0.02, 0.01)).shape(True), up) == approx(0.012 + 0.004)
    assert depth(Thing(**CAN).shape(True), up) == approx(0.012 + 0.02)
    assert depth(Thing(sphere=0.03).shape(True), up) == approx(0.03)


@pytest.mark.parametrize("colour", ["blue", "green", "yellow", "#c02080"])
@pytest.mark.parametrize("look", ["plain", "random", "unseen"])
def test_nothing_else_has_the_object_s_colour(colour, look):
    workplace = Workplace(object=Thing(colour=colour))
    own = colorsys.rgb_to_hsv(*workplace.object.colour)[0]

    def near(other):
        hue, saturation, _ = colorsys.rgb_to_hsv(*other)
        return saturation > 0.36 and abs((hue - own + 0.5) % 1 - 0.5) < 20 / 360

    for drawn in (find_look(look, number, 0, workplace) for number in range(20)):
        assert near(drawn.object)
        assert not any(map(near, [drawn.arm, *(thing.colour for thing in drawn.distractors)]))


def test_layouts_keep_to_the_area_and_to_its_one_goal():
    area = {"centre": (0, 0), "radius": (0.4, 0.6), "bearing_degrees": (80, 120), "goal": (0, 0.5)}
    for number in range(50):
        layout = tabletop.layout("pick_place", number, workplace=Workplace(area=area))
        x, y, _ = layout.position
        assert 0.4 <= np.hypot(x, y) <= 0.6
        assert 80 <= np.degrees(np.arctan2(y, x)) <= 120
        assert layout.goal.tolist() == [0, 0.5, 0.0125]
        assert np.hypot(x, y - 0.5) > 0.17


def test_a_camera_that_looks_at_a_point_has_it_in_the_middle_and_is_upright(so101):
    front = {"position": [0.55, 0.1, 0.35], "look_at": [0.22, 0, 0], "width": 128}
    task = Recipe.load("so101_pick_place", changes={"cameras": {"wrist": {}, "front": front}})
    wrist, front = task.contract.workplace.cameras.values()
    assert wrist == so101.keys.camera
    assert (front.link, front.width, front.height) == ("base_link", 128, 96)
    x, y, z, _ = np.linalg.inv(front.pose) @ (0.22, 0, 0, 1)
    assert (x, y, z) == approx((0, 0, np.linalg.norm([0.33, 0.1, 0.35])), abs=1e-5)
    assert front.pose[2, :2] == approx([0, -np.hypot(0.33, 0.1) / z], abs=1e-5)


def test_a_grasp_follows_from_the_jaws_and_the_object(drafted):
    panda = drafted("panda")
    can = plan_grasp(panda, Thing(**CAN).shape(True))
    assert (can.closed, can.grip, can.opened) == approx((0.012, 0.02, 0.038), abs=1e-3)
    assert can.held == approx([0, 0, 0], abs=1e-3)
    # The palm is 37 mm behind the hand's point, and the fingertips 10 mm beyond it.
    bottle, card = (Thing(box=(0.03, 0.05, high)).shape(True) for high in (0.12, 0.01))
    assert plan_grasp(panda, bottle).held[2] == approx(0.06 + 0.004 - 0.037, abs=1e-3)
    assert plan_grasp(panda, card).held[2] == approx(0.01 + 0.004 - 0.005, abs=1e-3)


@pytest.mark.parametrize(
    ("robot", "task", "thing"),
    [("panda", "so101_pick_place", CAN), ("ur5", "so101_reach", {})],
)
def test_the_script_succeeds_on_a_drafted_arm(drafted, robot, task, thing):
    changes = {"object": thing, "ppo": {"robots": 6}}
    recipe = Recipe.load(task, drafted(robot).path, changes=changes)
    assert trial(recipe, recipe.script())["success"] == 1


def test_the_network_s_kinematics_hold_for_seven_joints_and_a_fixed_camera(drafted):
    panda = drafted("panda")
    fixed = panda.keys.camera.model_copy(update={"link": "panda_link0"})
    panda, stand = panda.looking_through(fixed), panda.keys.poses.stand
    offsets = np.random.default_rng(0).uniform(-2, 2, (20, 8))
    found = Kinematics(panda, stand)(torch.tensor(offsets, dtype=torch.float32))
    for chain, (turned, place) in ((panda.camera, found[:2]), (panda.hand, found[2:])):
        pose = chain.pose(stand + offsets)
        assert np.allclose(turned.reshape(-1, 3, 3), pose[:, :3, :3], atol=2e-5)
        assert np.allclose(place, pose[:, :3, 3], atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"object": {"box": [0.09, 0.09, 0.03]}}, "90 mm across.* from .* to 61"),
        ({"object": {"box": [0.03, 0.03, 0.004]}}, "too flat"),
        ({"object": {"box": [30, 30, 30]}}, "in mm, write 0.03"),
        ({"object": {"sphere": 0.02, "box": [0.02] * 3}}, "only one of"),
        ({"object": {"colour": "bleu"}}, "Did you mean 'blue'"),
        ({"object": {"colour": [0, 0, 255]}}, "Divide it by 255"),
        ({"object": {"mesh": "absent.stl"}}, "absent.stl is not found"),
        ({"area": {"bearing_degrees": [-80, 80]}}, "does not see"),
        ({"area": {"radius": [0.3, 0.41]}}, "outside the profile's hand.workspace"),
        ({"area": {"radius": [0.2, 0.21], "bearing_degrees": [0, 5]}}, "no room"),
        ({"cameras": {"top": {"position": [0, 0, 1]}}}, "cameras.top has no place"),
        ({"cameras": {"side": {"link": "grippr_link"}}}, "Did you mean 'gripper_link'"),
    ],
)
def test_a_workplace_that_cannot_work_is_refused_before_training(so101, changes, message):
    with pytest.raises(Refusal, match=message):
        Recipe.load("so101_pick_place", changes=changes).processes(None, "cpu")


def test_an_arm_without_fingers_is_refused_a_pick(drafted):
    with pytest.raises(Refusal, match="one joint that grips, not 0"):
        Recipe.load("so101_pick_place", drafted("ur5").path)


def test_a_push_may_not_lift(so101):
    from sim2real.tasks.push.rules import PushJudge

    layout, level = tabletop.layout("pick_place", 0), rotations.from_rpy(0, 0, 0)
    for height, failure in ((0.0125, None), (0.04, "lifted")):
        judge, middle = PushJudge(layout), np.array([0.2, 0, height])
        judge.add(0, tabletop.TabletopState(middle, level, 0.1, True), middle)
        for time in (1, 2):
            judge.add(time, tabletop.TabletopState(layout.goal, level), middle)
        assert judge.failure == failure
