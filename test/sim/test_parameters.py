import numpy as np
from pytest import approx

from sim2real.sim.parameters import DRAWN, TRAINING, TUNING, draw, field, nominal


def test_the_nominal_go2_has_only_its_joint_losses(go2):
    own = nominal(go2)
    assert {*own.armature} == {0.01} and {*own.damping} == {*own.dry_friction} == {0.1}
    assert (own.payload, own.delay, own.push, own.ground_friction) == (0, 0, 0, 1)
    assert not any(own.noise.model_dump().values())


def test_draws_fill_the_field_ranges_independently(go2):
    batch = draw(go2, go2.keys.field, np.random.default_rng(0), robots=3000)
    expected = [
        (batch.payload, 0, 4),
        (batch.com_shift[:, 2], -0.04, 0.04),
        (batch.ground_friction, 0.4, 1.2),
        (batch.strength[:, 0], 0.8, 1.05),
        (batch.strength[:, 1], 0.8, 1.05),
        (batch.encoder_offset[:, 5], -0.03, 0.03),
        (batch.armature[:, 1], 0.002, 0.015),
        (batch.armature[:, 2], 0.01, 0.04),
        (batch.dry_friction[:, 9], 0.05, 0.3),
        (batch.dry_friction[:, 11], 0.3, 0.9),
        (batch.damping[:, 3], 0.05, 0.3),
        (batch.delay, 0.004, 0.024),
    ]
    for values, low, high in expected:
        assert low <= values.min() and values.max() <= high
        quartiles = np.quantile((values - low) / (high - low), [0, 0.25, 0.5, 0.75, 1])
        assert quartiles == approx([0, 0.25, 0.5, 0.75, 1], abs=0.03)
    assert np.corrcoef([values for values, _, _ in expected]) == approx(np.eye(12), abs=0.08)


def test_a_seed_and_a_stream_name_one_robot(go2):
    assert field(go2, 3, TUNING).strength.tolist() == field(go2, 3, TUNING).strength.tolist()
    robots = [field(go2, 3, TUNING), field(go2, 4, TUNING), field(go2, 3, TRAINING), field(go2, 3)]
    assert len({float(robot.payload) for robot in robots}) == 4


def test_a_range_left_out_is_nominal_and_changes_no_other_draw(go2):
    fewer = go2.keys.field.model_copy(update={"armature": None})
    full, partial = (draw(go2, r, np.random.default_rng(1)) for r in (go2.keys.field, fewer))
    assert {*partial.armature} == {0.01}
    changed = [n for n in DRAWN if not np.array_equal(getattr(full, n), getattr(partial, n))]
    assert changed == ["armature"]
