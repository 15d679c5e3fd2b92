"""A multirotor's twin, from a table of a flight."""

import json
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from flight_rig import FlightRig
from sim2real import Policy
from sim2real.adapt.identification.flight import Model, error, fit_residual, identify_flight
from sim2real.bags.flight_log import flights_in, read_flight_table
from sim2real.bags.log import read_log
from sim2real.cli.main import main
from sim2real.evaluate.recording import record
from sim2real.robot.flight.motion import command_of
from sim2real.robot.flight.steering import steer
from sim2real.robot.profile import Profile
from sim2real.sim.flight.rotors import Rotors
from sim2real.tasks.race.races import Races

HEADER = "time,x,y,z,vx,vy,vz,roll,pitch,yaw,vbat,m1,m2,m3,m4"
THEIRS = (
    "Timestamp;stateEstimate.x;stateEstimate.y;stateEstimate.z;stateEstimate.vx;stateEstimate.vy;"
    "stateEstimate.vz;stabilizer.roll;stabilizer.pitch;stabilizer.yaw;pm.vbat;motor.m1;motor.m2;"
    "motor.m3;motor.m4"
)


@pytest.fixture(scope="module")
def rows(crazyflie):
    """Of a robot that is 10% weak, with one and a half times the lag and the drag."""
    text = crazyflie.yaml_text.replace("compensated: true", "compensated: false")
    profile = Profile.parse(text[: text.index("field:")], crazyflie.urdf_text, "brushed")
    rig, rows = FlightRig(profile).take_off(), []
    robot, changes = rig.robot, {"rotor_lag": np.array(1.5), "drag": np.array(1.5)}
    own = replace(robot.parameters, strength=np.full(4, 0.9), **changes)
    robot.rotors, speeds = Rotors(profile.rotors, own, 0.0434), robot.rotors.speeds
    robot.rotors.speeds = speeds
    for step in range(700):
        wanted = np.sin(step / 100 * np.array([2.5, 3.1, 9])) * (1, 0.8, 0.5) + (0, 0, 0.2)
        robot.write(command_of(steer(rig.motion, wanted, 0.0434)))
        robot.step()
        angles = Rotation.from_quat(robot.truth.orientation).as_euler("xyz")
        motors = robot.rotors.volts, 65535 * robot.rotors.throttles
        rows.append(np.hstack([rig.now, *rig.motion[:2], angles, *motors]))
    return np.array(rows)


def identify(folder, rows, header=HEADER, *more):
    path, mark = folder / "flight.csv", ";" if ";" in header else ","
    np.savetxt(path, rows, delimiter=mark, header=header, comments="")
    return main(["identify", str(path), "-o", str(folder / "twin.yaml"), "--json", *more])


@pytest.mark.parametrize("header", [HEADER, THEIRS])
def test_it_finds_the_robot_under_either_convention(rows, tmp_path, capsys, header):
    if header is THEIRS:
        rows = rows * np.r_[1000, [1] * 6, np.degrees([1, -1, 1]), [1] * 5]
    assert not identify(tmp_path, rows, header, "--mass", "0.0434")
    found = json.loads(capsys.readouterr().out)
    own = found["parameters"]
    assert own["strength"][0] == approx(0.9, abs=0.01) and own["link_mass"] == 1
    assert own["drag"] == approx(1.5, abs=0.1)
    assert 0.06 * own["rotor_lag"] + own["delay"] == approx(0.09, abs=0.012)
    assert found["rmse_after"] < 0.02 < 0.1 < found["rmse_before"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows * np.r_[[1] * 8, -1, [1] * 6], "positive pitch"),
        (lambda rows: rows * np.r_[1, [1000] * 3, [1] * 11], "SI units"),
        (lambda rows: rows[:150], "in the air"),
        (lambda rows: rows * np.r_[[1] * 10, np.nan, [1] * 4], "'vbat' lacks"),
    ],
)
def test_a_table_that_no_flight_fits_is_refused(rows, tmp_path, capsys, change, words):
    assert identify(tmp_path, change(rows)) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("header", "factors"),
    [
        (HEADER + "\n" + ",".join("-" * 15), 1),
        (HEADER.replace(",z,", ",z [cm],"), np.r_[1, 1, 1, 100, [1] * 11]),
        (HEADER.replace("yaw", "Yaw (°)"), np.r_[[1] * 9, np.degrees(1), [1] * 5]),
        (
            HEADER + "\nus,m,m,m,mm/s,m/s,m/s,rad,rad,rad,V,-,-,-,-",
            np.r_[1e6, 1, 1, 1, 1e3, [1] * 10],
        ),
    ],
)
def test_a_table_is_read_in_the_units_that_it_states(rows, tmp_path, crazyflie, header, factors):
    np.savetxt(
        path := tmp_path / "f.csv", rows * factors, "%.12g", ",", "\n", header, "", "", "utf-8"
    )
    (flight,) = read_flight_table(path, crazyflie).flights
    assert flight.period == approx(0.01) and flight.positions == approx(rows[:, 1:4])
    assert flight.velocities == approx(rows[:, 4:7])
    assert flight.turns == approx(Rotation.from_euler("xyz", rows[:, 7:10]).as_matrix())


@pytest.mark.parametrize("sag", [0.6, 1.2])
def test_thrust_that_a_race_asks_for_in_vain_does_not_pass_for_lag(crazyflie, tmp_path, sag):
    """The rate loop takes some in each turn, and a worn battery does not give the rest."""

    def watch(loop):
        if not loop.listener:
            stack.enter_context(record(loop, tmp_path / "bag"))

    text = crazyflie.yaml_text.replace("sag: 0.6", f"sag: {sag}")
    flown = Profile.parse(text, crazyflie.urdf_text, "flown")
    races = Races(Policy.load("crazyflie_race"), flown, "mujoco", watch=watch)
    with ExitStack() as stack:
        races.play(2)
    found = identify_flight(crazyflie, [flights_in(read_log(tmp_path / "bag"))]).model
    true = Model.of(races.robot(2))
    assert found.lag == approx(true.lag, abs=0.3) and found.lift == approx(true.lift, abs=0.02)
    assert (found.ceiling < 0.9) == (sag > 1)


def test_a_residual_makes_up_for_what_a_model_misses(rows, tmp_path, crazyflie):
    np.savetxt(path := tmp_path / "f.csv", rows, delimiter=",", header=HEADER, comments="")
    flights, wrong = read_flight_table(path, crazyflie).flights, Model(1, 1.5, 0, 0.3)
    residual = fit_residual(crazyflie, flights, wrong)
    assert error(crazyflie, flights, wrong, residual) < error(crazyflie, flights, wrong) / 3


def test_two_real_flights_predict_a_third(shared, crazyflie):
    paths = (shared / f"logs/crazyflie/{name}.csv" for name in ("pwm_1", "pwm_2", "rates"))
    *fitted, third = (read_flight_table(path, crazyflie) for path in paths)
    models = Model(1, 1, 0, 1), identify_flight(crazyflie, fitted).model
    before, after = (error(crazyflie, third.flights, model) for model in models)
    assert after < before / 2
