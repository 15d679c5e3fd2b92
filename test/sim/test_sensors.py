from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from sim2real.robot.profile_schema import Noise
from sim2real.sim.parameters import nominal
from sim2real.sim.sensors import Sensors

CHANNELS = {
    "joint_positions": ("joint_position", 12),
    "joint_velocities": ("joint_velocity", 12),
    "joint_efforts": ("joint_effort", 12),
    "foot_forces": ("foot_force", 4),
    "gyro": ("gyro", 3),
    "accelerometer": ("accelerometer", 3),
}


def sensors(profile, **changes):
    return Sensors(replace(nominal(profile), **changes), np.random.default_rng(0))


@pytest.mark.parametrize("noisy", CHANNELS)
def test_each_noise_figure_spoils_its_own_channel_alone(go2, noisy):
    own = sensors(go2, noise=Noise(**{CHANNELS[noisy][0]: 0.3}))
    for channel, (_, size) in CHANNELS.items():
        error = getattr(own, channel)(np.ones((3000, size))) - 1
        assert error.std(axis=0) == approx(np.full(size, 0.3 * (channel == noisy)), rel=0.06)
        assert error.mean() == approx(0, abs=0.01)


def test_offsets_and_biases_are_added(go2):
    own = sensors(
        go2,
        encoder_offset=np.full(12, 0.03),
        gyro_bias=np.array([0.1, 0, 0]),
        accelerometer_bias=np.array([0, 0.2, 0]),
    )
    assert own.joint_positions(np.ones(12)) == approx(np.full(12, 1.03))
    assert own.gyro(np.ones(3)) == approx([1.1, 1, 1])
    assert own.accelerometer(np.ones(3)) == approx([1, 1.2, 1])


def test_attitude_noise_is_an_angle_about_each_axis(go2):
    true = Rotation.from_euler("xyz", [0.4, -0.8, 2.0])
    measured = sensors(go2, noise=Noise(attitude=0.01)).orientation(
        np.tile(true.as_quat(), (4000, 1))
    )
    assert np.linalg.norm(measured, axis=1) == approx(np.ones(4000))
    errors = (true.inv() * Rotation.from_quat(measured)).as_rotvec()
    assert errors.std(axis=0) == approx([0.01] * 3, rel=0.05)
