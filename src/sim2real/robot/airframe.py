"""A multirotor's profile, checked against its URDF."""

import numpy as np

from sim2real.robot import units
from sim2real.robot.description import Description
from sim2real.robot.plausible import Build
from sim2real.robot.profile_schema import ProfileKeys
from sim2real.robot.ratings import JointRatings
from sim2real.robot.state import GRAVITY
from sim2real.robot.units import Quantity, Span

LIFT = 1.4, 15.0  # times its weight: the least with which it brakes as the fence assumes; the most
GYRO = 35.0  # rad/s, the range of a usual one
SINK = 0.55  # of its weight, which the least thrust may be, likewise


def ratings(keys: ProfileKeys, description: Description) -> JointRatings:
    """Of its thrust and its rates. Raises a ValueError for one that cannot fly."""
    assert keys.rotors and keys.flight
    if description.joints:
        names = ", ".join(description.joints)
        raise ValueError(f"a multirotor is one rigid body. Fix {names} in the URDF.")
    if description.mass <= 0 or not description.bodies[0].shapes:
        raise ValueError("the URDF needs an <inertial>, and a box, cylinder or sphere to land on.")
    (least, most), weight = keys.flight.thrust, GRAVITY * description.mass
    if most > keys.rotors.total:
        raise ValueError(f"flight.thrust passes the rotors' {keys.rotors.total:g} N. Lower it.")
    if not (least <= SINK * weight and LIFT[0] * weight <= most <= LIFT[1] * weight):
        raise ValueError(
            f"the robot weighs {weight:.3g} N, so flight.thrust must go from under "
            f"{SINK * weight:.3g} N up to {LIFT[0] * weight:.3g} … {LIFT[1] * weight:.3g} N. "
            "Give it in N, and the URDF's mass in kg."
        )
    ends = np.array([most, *keys.flight.rates])
    return JointRatings(
        lower=ends * (0, -1, -1, -1), upper=ends, torque=ends, speed=np.full(4, GYRO)
    )


def require_plausible(keys: ProfileKeys, build: Build, source: str) -> None:
    assert keys.rotors
    places = Quantity("rotors.places", keys.rotors.places, build.place(1.5))
    drag = Quantity("rotors.drag", keys.rotors.drag, Span(0, 5 * build.mass, units.NEWTONS))
    units.require_within([places, drag, *build.ranges(keys.field, "field.")], source)
