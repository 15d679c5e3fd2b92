import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.sim import parameters
from sim2real.sim.parameters import DRAWN
from sim2real.sim.twin import Twin, bounds_of

SAMPLE = Path(__file__).parents[1] / "formats" / "twin_1.yaml"


def test_the_first_format_still_loads(go2):
    twin = Twin.load(SAMPLE, go2)
    assert (twin.parameters.payload, twin.ranges.payload) == (8, (7.5, 8.5))
    assert twin.parameters.noise == go2.keys.field.noise
    assert (twin.log.seconds, twin.log.undetermined) == (60, ("ground_friction",))


def test_a_value_alone_is_exact_and_a_range_alone_gives_its_middle(go2):
    twin = Twin.load(SAMPLE, go2)
    assert twin.ranges.delay == (0.045, 0.045)
    np.testing.assert_allclose(twin.parameters.damping, 0.3)
    np.testing.assert_equal(twin.ranges.com_shift, [[0.02, 0.02], [0, 0], [0.02, 0.08]])


def test_what_is_left_out_is_nominal_and_keeps_the_field_range(go2):
    twin = Twin.load(SAMPLE, go2)
    assert twin.parameters.strength.tolist() == [0.5] * 3 + [1.0] * 9
    assert twin.ranges.strength.tolist() == [[0.5, 0.5]] * 3 + [[0.8, 1.05]] * 9
    assert (twin.parameters.ground_friction, twin.ranges.ground_friction) == (1, (0.4, 1.2))
    assert (twin.parameters.push, twin.ranges.push) == (0, 0.6)


def test_robots_are_drawn_within_each_axis_own_range(go2):
    drawn = parameters.draw(go2, Twin.load(SAMPLE, go2).ranges, np.random.default_rng(0), 200)
    np.testing.assert_allclose(drawn.com_shift.min(axis=0), [0.02, 0, 0.02], atol=2e-3)
    np.testing.assert_allclose(drawn.com_shift.max(axis=0), [0.02, 0, 0.08], atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_any_robot_survives_being_written(go2, seed):
    robot = parameters.field(go2, seed, parameters.TUNING)
    values = {name: getattr(robot, name) for name in (*DRAWN, "push", "noise")}
    bounds = {name: bounds_of(go2.keys.field, name, values[name]) for name in DRAWN}
    twin = Twin.parse(Twin.of(go2, values, bounds).text, "twin.yaml", go2)
    for name in DRAWN:
        np.testing.assert_allclose(getattr(twin.parameters, name), values[name], rtol=1e-3)
        np.testing.assert_allclose(bounds_of(twin.ranges, name, values[name]), bounds[name])
    assert (twin.parameters.push, twin.parameters.noise) == (robot.push, robot.noise)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("parameters: {paylod: 8}", "Did you mean 'payload'"),
        ("ranges: {paylod: 8}", "Did you mean 'payload'"),
        ("payload: 8", "belongs under 'parameters:'"),
        ("parameters: {payload: -1}", "must not be negative"),
        ("parameters: {payload: 8 kg}", "parameters.payload: expected a finite number"),
        ("parameters: {payload: }", "parameters.payload: expected a finite number"),
        ("parameters: {delay: 45}", "If it is in ms, write 0.045"),
        ("parameters: {strength: {LF_hip_joint: 0.5}}", "matches no joint"),
        ("parameters: {com_shift: [0, 0]}", "2 values for x, y, z"),
        ("parameters: {payload: 8}\nranges: {payload: [0, 4]}", "outside its range of 0 to 4"),
        ("ranges: {payload: [4, 0]}", "low ≤ high"),
        ("parameters: {noise: FIELD}", "Write 'field'"),
        ("robot: go1", "is a twin of a 'go1'"),
        ("format: 2", "Upgrade sim2real"),
    ],
)
def test_a_mistake_is_named(go2, text, message):
    with pytest.raises(Refusal, match=message):
        Twin.parse(text, "twin.yaml", go2)


def test_a_twin_loads_without_an_engine_scipy_or_torch():
    code = "import sys, sim2real.sim.twin; print({'mujoco', 'scipy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
