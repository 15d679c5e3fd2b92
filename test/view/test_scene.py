"""What the scene and the panel hold for a robot that flies."""

import numpy as np
import pytest

pytest.importorskip("viser")
from sim2real.evaluate.snapshot import Snapshot
from sim2real.view.panel import Panel
from sim2real.view.scene import Scene
from sim2real.view.server import serving

ALOFT = Snapshot(time=0, joint_positions=np.zeros(4), position=np.array([1.5, -1, 1.2]))


@pytest.fixture
def server():
    with serving(0, "test") as server:
        yield server


def test_the_whole_room_is_in_the_picture_and_stands_still(server, crazyflie):
    scene, camera = Scene(server, crazyflie), server.initial_camera
    scene.show(ALOFT)
    assert not scene._world.position.any()
    assert scene._plumb.points[0] == pytest.approx(np.array([[1.5, -1, 1.2], [1.5, -1, 0]]))
    ahead = camera.look_at - camera.position
    for corner in np.transpose(np.meshgrid(*crazyflie.keys.flight.fence)).reshape(-1, 3):
        ray = corner - camera.position
        assert ray @ ahead / np.linalg.norm(ray) / np.linalg.norm(ahead) > np.cos(camera.fov / 2)


def test_its_place_is_shown_and_its_goal_is_not_taken_for_a_velocity(server, crazyflie):
    panel = Panel(server, crazyflie)
    panel.add_readings()
    panel.show(ALOFT, at_once=True)
    assert "x +1.50 m, y -1.00 m, z +1.20 m" in panel._flight._handle.content
    assert not panel._velocities._handle.content
