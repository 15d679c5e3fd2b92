import numpy as np
import pytest

from sim2real.estimation.contact import Contacts
from sim2real.robot.state import Reading

POSE = np.tile([0, 0.75, -1.5], 4)
UP = np.array([0.0, 0.0, 1.0])
TROT = np.array([[75.0, 0, 0, 75], [0, 75, 75, 0]])


def torques(forces):
    """With each foot right below its thigh's axis, only hip and knee hold a vertical force."""
    efforts = np.zeros((4, 3))
    efforts[:, 0] = -forces * 0.0955 * np.array([1, -1, 1, -1])
    efforts[:, 2] = forces * 0.213 * np.sin(0.75)
    return efforts.ravel()


def feel(contacts, go2, efforts, raw, pose=POSE, samples=1):
    reading, feet = Reading(0, pose, np.zeros(12), None, efforts, raw), go2.legs.motion(pose)
    for _ in range(samples):
        contacts.update(reading, feet, UP, 0.005)
    return [seconds > 0 for seconds in contacts.seconds]


def test_torques_give_each_foot_s_load(go2):
    contacts, forces = Contacts(go2), np.array([80.0, 5, 0, 40])
    assert feel(contacts, go2, torques(forces), None) == [True, False, False, True]
    share = go2.description.mass * 9.81 / 4
    assert np.array(contacts.loads) * share == pytest.approx(forces, rel=0.01, abs=0.1)


@pytest.mark.parametrize(
    "sensor",
    [
        lambda forces: np.round(0.4 * forces + [13, 33, 20, 25]),
        lambda forces: 20 * forces - 500,
        lambda forces: np.zeros(4),
        lambda forces: np.full(4, 300.0),
        lambda forces: forces[[1, 0, 3, 2]],
        lambda forces: forces * np.nan,
    ],
    ids=["raw counts", "another unit", "dead", "stuck", "swapped", "nan"],
)
def test_poor_sensors_are_calibrated_or_overruled_within_a_few_steps(go2, sensor):
    contacts = Contacts(go2)
    for step in range(24):
        forces = TROT[step % 2]
        for _ in range(50):
            felt = feel(contacts, go2, torques(forces), sensor(forces))
            assert step < 4 or felt == (forces > 0).tolist()


def test_a_good_sensor_overrules_the_torque_that_swings_a_leg(go2):
    contacts = Contacts(go2)
    for forces in (*TROT, *TROT):
        feel(contacts, go2, torques(forces), forces + 25, samples=50)
    assert feel(contacts, go2, torques(np.full(4, 40.0)), np.full(4, 25.0)) == [False] * 4


def test_legs_that_kick_in_the_air_are_not_down(go2):
    contacts = Contacts(go2)
    for step in range(10):
        forces = np.full(4, 60.0) * (-1) ** (step + 1)
        assert feel(contacts, go2, torques(forces), None, samples=20) == [False] * 4


def test_with_neither_the_lowest_feet_are_down(go2):
    pose = POSE.copy()
    pose[3:6] = 0, 1.0, -2.0
    assert feel(Contacts(go2), go2, None, None, pose) == [True, False, True, True]


def test_a_straight_leg_has_a_finite_load(go2):
    contacts = Contacts(go2)
    feel(contacts, go2, np.ones(12), None, np.zeros(12))
    assert np.abs(contacts.loads).max() < 10
