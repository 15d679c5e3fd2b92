import numpy as np
from pytest import approx

from sim2real.sim.out_of_distribution import beyond
from sim2real.sim.parameters import TUNING
from sim2real.sim.twin import Twin


def test_each_end_moves_half_as_far_again_from_the_nominal_value(go2):
    ranges = beyond(Twin.load_or_nominal(None, go2)).ranges
    assert ranges.payload == approx([0, 6])
    assert ranges.ground_friction == approx([0.1, 1.3])
    assert ranges.delay == approx([0.006, 0.036])
    assert ranges.com_shift[2] == approx([-0.06, 0.06])
    assert ranges.gravity == approx([9.81, 9.81])
    assert (ranges.push, ranges.noise) == (approx(0.9), go2.keys.field.noise)


def test_what_is_stretched_stays_physical(go2):
    twin = Twin.of(go2, {"restitution": 0.5}, {"restitution": [0.1, 0.9]})
    ranges = beyond(twin).ranges
    assert ranges.restitution == approx([0.01, 1])
    assert ranges.armature[0] == approx([0.0002, 0.0175])  # and not −0.002


def test_a_numbered_robot_is_the_field_robot_taken_further(go2):
    twin = Twin.load_or_nominal(None, go2)
    field, further = twin.robot(4, TUNING), beyond(twin).robot(4, TUNING)
    assert further.strength - 1 == approx(1.5 * (field.strength - 1))
    assert np.ptp(further.strength) > 0.1
