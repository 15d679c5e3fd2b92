"""Each hazard gets its documented answer at the first state after its window, and not before."""

from dataclasses import replace

import numpy as np
import pytest

from safety_rig import CALF, STAND, TICK, Rig, but, command, damps, each, imu, rolled, with_keys
from sim2real.errors import Refusal
from sim2real.robot.state import Reading
from sim2real.safety.hazards import Answer, Hazard, outlasts
from sim2real.safety.inputs import Inputs
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for


def sensing(**values):
    return lambda rig: rig.sense(**values)


def setting(**values):
    return lambda rig: vars(rig).update(values)


def shifting(seconds):
    return lambda rig: setattr(rig, "stamp", rig.stamp + round(seconds * 1e9))


# Seconds from the last good state and command: to the first bad one, plus the window.
STATE, COMMAND = TICK, 0.02
STOPS = [
    ("frozen_state", sensing(joint_velocities=each(0.01)), STATE + 0.1 + TICK),
    ("frozen_state", sensing(imu=imu(gyro=(0, 0.01, 0))), STATE + 0.1 + TICK),
    ("non_finite_state", sensing(joint_positions=but(STAND, CALF, np.nan)), STATE),
    ("non_finite_state", sensing(imu=imu(gyro=(0, np.inf, 0))), STATE),
    ("malformed_state", sensing(joint_positions=STAND[:11]), STATE),
    ("malformed_state", sensing(imu=imu(orientation=(0, 0, 0, 0))), STATE),
    ("tilt", sensing(imu=imu(rolled(50.1))), STATE),
    ("motor_overheated", sensing(motor_temperatures=but(40, CALF, 90)), STATE),
    ("not_following", setting(command=command(STAND + 1.3)), 0.24 + 0.5 + 2 * TICK),
]


@pytest.mark.parametrize("start", [0.0, 2_592_000.1], ids=["at boot", "after a month"])
@pytest.mark.parametrize(("name", "cause", "seconds"), STOPS, ids=[row[0] for row in STOPS])
def test_a_grave_hazard_damps_the_robot_as_its_window_ends(go2, name, cause, seconds, start):
    rig = Rig(go2, start=start)
    rig.run(0.02)
    cause(rig)
    assert rig.until(lambda: damps(rig.answer)) == pytest.approx(seconds)
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, name)
    with pytest.raises(Refusal, match=name):
        rig.monitor.reset(rig.now)


def reporting(name):
    return lambda rig: rig.monitor.report("elsewhere", {name: "a cause"}, rig.now)


REPORTED = (
    *("dead_man", "driver_stalled", "wild_output", "saturated_output", "second_publisher"),
    *("slow_state", "sensor_mismatch", "airborne"),
)
LOWERS = [
    ("out_of_order_state", shifting(-TICK), STATE),
    ("out_of_order_state", shifting(-0.65), STATE),
    ("clock_jump", shifting(0.651), STATE),
    ("clock_jump", shifting(-0.651), STATE),
    ("non_finite_command", setting(command=command(kp=np.inf)), COMMAND),
    ("malformed_command", setting(command=command(kd=-1)), COMMAND),
    ("out_of_order_command", setting(lag=20_000_000), COMMAND),
    ("out_of_order_command", setting(lag=-651_000_000), COMMAND),
    *((name, reporting(name), STATE) for name in REPORTED),
]


@pytest.mark.parametrize(("name", "cause", "seconds"), LOWERS, ids=[row[0] for row in LOWERS])
def test_a_doubt_about_what_steers_sound_motors_lowers_the_robot(go2, name, cause, seconds):
    rig = Rig(go2)
    rig.run(0.02)
    cause(rig)
    assert rig.until_fault() == pytest.approx(seconds)
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.LOWERING, name)


MILD = [
    ("motor_warm", sensing(motor_temperatures=but(40, CALF, 80)), False),
    ("motor_warm", sensing(motor_temperatures=but(40, CALF, 84.9)), False),
    ("motor_hot", sensing(motor_temperatures=but(40, CALF, 85)), True),
    ("motor_hot", sensing(motor_temperatures=but(40, CALF, 89.9)), True),
    ("battery_low", sensing(battery=float(np.float32(0.2))), False),
    ("battery_low", sensing(battery=0.101), False),
    ("battery_low", sensing(battery=10.05), False),
    ("battery_empty", sensing(battery=float(np.float32(0.1))), True),
    ("battery_empty", sensing(battery=2.0), True),
    ("remote_lost", reporting("remote_lost"), True),
    ("guardian_lost", reporting("guardian_lost"), True),
]


@pytest.mark.parametrize(("name", "cause", "sits"), MILD, ids=[row[0] for row in MILD])
def test_a_mild_hazard_warns_or_asks_to_sit_at_once(go2, name, cause, sits):
    rig = Rig(go2)
    cause(rig)
    rig.tick()
    assert (rig.hazards, rig.monitor.sitting, rig.monitor.mode) == ([name], sits, Mode.ARMED)
    assert bool(rig.monitor.fault) == sits


@pytest.mark.parametrize(
    "sensed",
    [
        {"battery": 0.201},
        {"battery": 21.0},
        {"battery": 1.5},
        {"battery": np.nan},
        {"motor_temperatures": each(79.9)},
        {"motor_temperatures": each(np.inf)},
        {"motor_temperatures": np.full(3, 200.0)},
        {"imu": imu(rolled(49.9))},
        {"imu": imu(-1.09 * rolled(-49.9))},
        {"imu": imu(orientation=(0, 0, 1, 0))},
        {"imu": imu(force=(0, 0, 0))},
        {"joint_velocities": each(1e-3)},
    ],
    ids=str,
)
def test_what_is_just_short_of_a_hazard_is_none(go2, sensed):
    rig = Rig(go2, **sensed)
    assert rig.until(lambda: rig.hazards, 0.15) is None


@pytest.mark.parametrize(("speed", "seconds"), [(0.11, TICK + 0.1 + TICK), (0.1, None)])
def test_one_frozen_encoder_among_noisy_ones_is_found(go2, speed, seconds):
    rig, random = Rig(go2), np.random.default_rng(0)

    def sample():
        rig.sense(joint_velocities=but(random.normal(0, 0.3, 12), CALF, speed))

    assert rig.until_fault(0.2, sample) == pytest.approx(seconds)


def test_an_unreadable_battery_does_not_hide_an_empty_one(go2):
    rig = Rig(go2, arm=False, battery=0.05)
    rig.sense(battery=np.nan)
    rig.tick()
    assert list(map(str, rig.monitor.hazards)) == ["battery_empty: the battery is at 5%"]


@pytest.mark.parametrize("period", [0.005, 0.01, 0.1, 0.5])
def test_the_window_for_commands_follows_the_policys_period(go2, period):
    rig = Rig(go2, period)
    assert rig.until_fault(2 * period) is None
    rig.commands = False
    assert rig.until(lambda: rig.hazards) == pytest.approx(period + 0.06 + TICK)


def test_commands_that_come_on_time_but_answer_ever_older_states_are_stale(go2):
    rig = Rig(go2, TICK)

    def fall_behind():
        rig.lag += 4_000_000

    assert rig.until(lambda: rig.hazards, before=fall_behind) == 0.085  # 17 × 4 ms > 65 ms
    assert rig.hazards == ["stale_command"]


def test_a_command_may_overtake_the_state_that_it_answers(go2):
    rig = Rig(go2)
    rig.lag = -10_000_000
    assert rig.until_fault(0.1) is None


def test_a_state_one_nanosecond_after_the_last_is_in_order(go2):
    rig = Rig(go2)
    rig.monitor.observe(Reading(rig.stamp + 1, **rig.sensed), rig.now)
    assert rig.hazards == []


def test_refused_commands_do_not_count_as_fresh(go2):
    rig = Rig(go2, arm=False)
    rig.command = command(kp=np.nan)
    rig.run(0.1)
    assert rig.hazards == ["non_finite_command", "stale_command"]


def test_a_poisoned_state_is_never_the_one_that_is_answered(go2):
    rig = Rig(go2)
    rig.sense(joint_positions=each(np.nan), joint_velocities=each(np.inf))
    rig.tick()
    assert np.array_equal(rig.answer.table()[:5], command(kp=0, kd=3).table()[:5])


def test_a_restarted_backend_faults_and_can_be_armed_again(go2):
    rig = Rig(go2)
    rig.stamp = 0
    assert rig.until_fault() == TICK
    assert rig.until(lambda: not rig.hazards) < 0.55
    rig.monitor.reset(rig.now)
    rig.monitor.arm(rig.now)
    assert rig.until_fault(0.1) is None


def test_an_imu_at_half_the_rate_and_without_fusion_is_enough(go2):
    sample = imu(orientation=None)
    rig = Rig(go2, imu=sample)

    def alternate():
        rig.sense(imu=None if rig.sensed["imu"] else sample)

    assert rig.until_fault(0.2, alternate) is None


def test_one_hard_footfall_is_no_tilt_without_fusion(go2):
    rig = Rig(go2, start=100.0, imu=imu(orientation=None))
    rig.sense(imu=imu(None, force=(60, 0, 9.81)))
    assert rig.until_fault(0.01) is None


def test_stamps_may_begin_at_zero(go2):
    monitor = Monitor(go2, guard_for(go2, Limits.of(go2)), 0.02)
    monitor.receive(command(), 0, 0.0)
    monitor.observe(Reading(0, STAND, each(0), imu()), 0.0)
    assert monitor.hazards == []


def test_tilt_without_fusion_follows_the_gyro_in_real_time(go2):
    rig, angle = Rig(go2, start=100.0, imu=imu(orientation=None)), 0.0

    def roll():
        nonlocal angle
        angle += 4 * TICK
        rig.sense(imu=imu(None, (4, 0, 0), (0, 9.81 * np.sin(angle), 9.81 * np.cos(angle))))

    assert rig.until_fault(before=roll) == 0.22  # 50° at 4 rad/s is 0.218 s
    assert rig.monitor.fault.name == "tilt"


def test_the_model_heats_with_the_torque_and_cools_in_the_safe_state(go2):
    heat = go2.keys.hazards.heat.model_copy(update={"time_constant": 1.0})
    rig = Rig(with_keys(go2, "hazards", heat=heat), start=50.0)
    assert rig.monitor.inputs.heat.temperatures == pytest.approx(each(30))
    rig.run(1.1)
    rig.command = command(but(STAND, CALF, -0.5), kp=100)
    rig.sense(joint_positions=but(STAND, CALF, -1.54))
    # At its peak a motor heads for 30 + 60 / 0.45² °C, and passes 90 °C after 0.226 s.
    assert rig.until(lambda: rig.monitor.mode is Mode.FAULT) == pytest.approx(0.02 + 0.23)
    assert str(rig.monitor.fault).startswith("motor_overheated: FR_calf_joint is at 91 °C, by the")
    assert rig.until(lambda: not rig.hazards) == pytest.approx(0.2, abs=0.01)


def test_a_robot_that_fell_silent_under_load_is_not_taken_to_be_hot(go2):
    rig = Rig(go2, joint_velocities=each(15))
    rig.command = command(kd=8)
    rig.run(0.04)
    rig.monitor.check(rig.now + 1)
    rig.monitor.answer()
    rig.monitor.observe(Reading(rig.stamp + 600 * 10**9, STAND, each(0), imu()), rig.now + 600)
    assert rig.monitor.inputs.heat.temperatures.max() < 30.1


def test_an_unknown_hazard_stops_the_robot():
    assert Hazard("smoke", "it burns").answer is Answer.STOP


def test_the_end_of_a_window_is_inside_it_however_it_was_summed():
    assert 0.1 + 0.2 > 0.3
    assert not outlasts(0.1 + 0.2, 0.3)
    assert outlasts(0.30001, 0.3)


@pytest.mark.parametrize(
    ("heard", "gone", "name"),
    [
        ({"battery": 0.15}, {"battery": None}, "battery_silent"),
        ({"battery": 0.15}, {"battery": np.nan}, "battery_silent"),
        ({"motor_temperatures": each(40)}, {"motor_temperatures": None}, "temperature_silent"),
        (
            {"motor_temperatures": each(40)},
            {"motor_temperatures": but(40, CALF, np.nan)},
            "temperature_silent",
        ),
    ],
)
def test_a_value_that_stops_coming_is_a_warning_until_it_is_back(go2, heard, gone, name):
    rig = Rig(go2, start=9.0, **heard)
    before = rig.hazards
    rig.sense(**gone)
    assert rig.until(lambda: rig.hazards != before, 4) == 3 + TICK
    assert (set(rig.hazards), rig.monitor.fault) == ({*before, name}, None)
    rig.sense(**heard)
    rig.tick()
    assert rig.hazards == before


def test_a_jam_can_be_reset_while_the_joint_lies_still(go2):
    rig = Rig(go2)
    start = rig.command

    def pull_away():
        rig.command = replace(start, position=start.position + min(rig.now, 0.9))

    assert rig.until_fault(3.0, before=pull_away) is not None
    assert rig.monitor.fault.name == "not_following"
    rig.run(1.0)
    rig.monitor.reset(rig.now)
    assert rig.monitor.fault is None


def test_no_images_are_missed_unless_asked_for(go2):
    assert "stale_image" not in [hazard.name for hazard in Inputs(go2, 0.02, (), ()).hazards(0)]


def test_states_that_cannot_be_used_are_not_called_frozen_too(go2):
    rig = Rig(go2, arm=False, joint_velocities=each(1))
    rig.sense(joint_positions=each(np.nan))
    rig.run(0.6)
    assert rig.hazards == ["non_finite_state"]
