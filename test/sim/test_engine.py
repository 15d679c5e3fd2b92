import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.sim.engine import Scene, find_engine
from sim2real.sim.parameters import nominal


def test_an_unknown_engine_is_refused_with_the_nearest():
    with pytest.raises(Refusal, match="Did you mean 'gazebo'"):
        find_engine("gazbo")


def test_a_gui_without_a_screen_is_refused(engine, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(Refusal, match="DISPLAY is not set"):
        engine.require(gui=True)


def test_a_screen_that_cannot_be_opened_is_refused(engine, monkeypatch):
    monkeypatch.setenv("DISPLAY", "nonsense")
    with pytest.raises(Refusal, match="run without the GUI"):
        engine.require(gui=True)


def test_feet_that_are_only_meshes_are_refused_before_they_sink(go2):
    urdf = go2.urdf_text.replace('<sphere radius="0.022"/>', '<mesh filename="foot.stl"/>')
    profile = Profile.parse(go2.yaml_text, urdf, "x")
    with pytest.raises(Refusal, match=r"'FL_foot' has no sphere.*robot init"):
        Scene(profile, nominal(profile), 0.0025, profile.keys.poses.stand, 1.0)


def test_a_pybullet_that_has_gone_is_a_refusal(go2):
    sim = find_engine("pybullet")(Scene(go2, nominal(go2), 0.0025, go2.keys.poses.stand, 1.0))
    sim.close()
    with pytest.raises(Refusal, match="PyBullet has stopped"):
        sim.step(np.zeros(12))


@pytest.mark.parametrize("name", ["mujoco", "pybullet"])
def test_the_engines_own_model_has_unitrees_mass_and_feet(name, closing, go2, unitree):
    pose = np.random.default_rng(0).uniform(go2.motors.lower, go2.motors.upper)
    sim = closing(find_engine(name)(Scene(go2, nominal(go2), 0.0025, pose, 1.0)))
    if name == "mujoco":
        mass, feet = sim.model.body_mass.sum(), [sim.data.site(foot).xpos for foot in go2.feet]
    else:
        import pybullet

        robot, at = sim.robot, {"physicsClientId": sim.client}
        links = range(pybullet.getNumJoints(robot, **at))
        mass = sum(pybullet.getDynamicsInfo(robot, link, **at)[0] for link in (-1, *links))
        index = {pybullet.getJointInfo(robot, link, **at)[12].decode(): link for link in links}
        feet = [pybullet.getLinkState(robot, index[f"sole_{f}"], **at)[4] for f in range(4)]
    angles = dict(zip(go2.joints, pose, strict=True))
    expected = np.array([unitree.position(foot, angles) for foot in go2.feet])
    assert mass == approx(unitree.mass, abs=1e-3)
    assert np.array(feet) - (0, 0, 1) == approx(expected, abs=1e-6)
