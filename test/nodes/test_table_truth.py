"""What a simulator tells of its object is what the view and the score read."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from sim2real.nodes.tabletop import TabletopPublisher, TruthReader
from sim2real.robot.frames import FrameNames
from sim2real.robot.workplace import USUAL
from sim2real.sim.engine import find_engine
from sim2real.sim.layouts import layout_for
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot


@pytest.mark.parametrize("episode", [0, 1])
def test_a_hands_cube_is_read_at_its_own_size(leap, episode):
    layout, sent = layout_for(leap, "in_hand", episode), []
    node = SimpleNamespace(create_publisher=lambda *_: SimpleNamespace(publish=sent.append))
    publisher = TabletopPublisher(node, leap, FrameNames.of(leap, "/"), USUAL, {})
    with closing(SimulatedRobot(find_engine("mujoco"), leap, nominal(leap), layout=layout)) as hand:
        publisher.publish(hand, layout, 0)
    assert TruthReader()(sent[0]).layout.shape.extents == pytest.approx(layout.shape.extents)
