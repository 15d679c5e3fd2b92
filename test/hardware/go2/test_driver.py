import dataclasses
import os
import signal
import time

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.go2.wire import LOW_CMD, LOW_STATE
from sim2real.hardware.unitree import channels, switcher
from sim2real.hardware.unitree.channels import requests
from sim2real.hardware.unitree.faults import Injection
from sim2real.hardware.unitree.interfaces import domain_variable, robot_domain
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.standby import Order
from sim2real.robot.state import JointCommand
from sim2real.safety.fallback import Fallback
from sim2real.safety.limiter import Limiter
from sim2real.sim import parameters


def height(rig):
    return rig.emulator.robot.truth.position[2]


def test_nothing_is_sent_until_it_is_engaged_nor_at_closing(bench, go2):
    rig = bench().connect()
    rig.hold(go2.keys.poses.rest)
    rig.run(1.0)
    rig.close_driver()
    assert rig.emulator.counts["commands"] == 0
    assert rig.emulator.built_in.mode == "normal"
    assert height(rig) > 0.25


def test_the_robot_lies_down_before_it_is_released_and_is_handed_back_damped(bench):
    rig = bench()
    rig.run(1.0)
    released_at = []
    rig.each_step = lambda: rig.emulator.built_in.mode or released_at.append(height(rig))
    rig.engage()
    assert 0.05 < released_at[0] < 0.14
    before = rig.emulator.counts["commands"]
    rig.run(1.0)
    assert rig.emulator.counts["commands"] - before == 500
    rig.driver.hand_back = True
    rig.close_driver()
    assert rig.emulator.damping
    assert rig.emulator.built_in.mode == "normal"


@pytest.mark.parametrize("why", ["tilt", "estop", "unasked"])
def test_a_robot_is_not_handed_back_in_trouble_or_unasked(bench, why):
    rig = bench().engage()
    if why != "unasked":
        rig.driver.hand_back = True
        rig.each_step = lambda: rig.emulator.inject(why)
    rig.close_driver()
    assert rig.emulator.built_in.mode == ""


def test_a_named_joint_moves_and_no_other(bench, go2):
    rig = bench(hanging=True, released=True).engage()
    pose = go2.keys.poses.stand.copy()
    pose[go2.joints.index("RL_thigh_joint")] += 0.5
    rig.hold(pose)
    rig.run(0.5)
    engine = rig.emulator.robot.engine
    assert engine.data.joint("RL_thigh_joint").qpos[0] == pytest.approx(1.3, abs=0.03)
    assert rig.reading.joint_positions == pytest.approx(pose, abs=0.04)
    assert rig.reading.imu.orientation == pytest.approx([0, 0, 0, 1])


def test_the_remotes_estop_damps_within_a_cycle_whatever_the_driver_is_told(bench, go2):
    rig = bench(released=True).engage()
    rig.hold(go2.keys.poses.stand)
    rig.run(0.02)
    assert not rig.emulator.damping
    rig.emulator.inject("estop")
    rig.run(0.004)
    assert rig.emulator.damping
    assert rig.driver.hazards().keys() - {"guardian_stop"} == {"estop"}  # That hears it too.
    rig.run(0.7)
    assert rig.driver.hazards() == {}


def test_the_remotes_buttons_sticks_and_silence_arrive(bench):
    rig = bench(released=True).connect()
    rig.emulator.sticks |= {"ly": 0.5, "rx": -1.0}
    for button in ("stand", "start", "sit"):
        rig.emulator.inject(button)
        rig.run(0.2)
    assert list(rig.driver.presses) == ["stand", "start", "sit"]
    assert rig.driver.remote.axes == (0, 0.5, 1)
    rig.emulator.inject("remote_lost")
    rig.run(2.99)
    assert rig.driver.hazards() == {}
    rig.run(0.02)
    assert list(rig.driver.hazards()) == ["remote_lost"]


def test_bad_states_are_dropped_or_passed_on_and_never_reach_a_command(bench, go2):
    rig = bench(released=True).engage()
    rig.hold(go2.keys.poses.rest)
    last = rig.reading
    rig.emulator.inject("bad_crc", 0.019)
    rig.run(0.02)
    assert rig.reading is last
    assert rig.driver.counts["corrupt_states"] == 10
    rig.emulator.inject("nan")
    rig.run(0.02)
    assert np.isnan(rig.reading.joint_positions[go2.joints.index("FR_hip_joint")])
    assert rig.emulator.counts["corrupt_commands"] == 0


def test_a_repeated_packet_is_no_news_and_a_second_robot_is_a_hazard(bench):
    rig = bench(released=True).connect()
    record = LOW_STATE.record()
    record["bms_state"]["soc"] = 80
    other, packet = rig.link().writer(channels.states(Go2Codec)), LOW_STATE.encode(record)
    other.send(packet)
    assert rig.driver.read() is not None
    assert list(rig.driver.hazards()) == ["second_robot"]
    other.send(packet)
    assert rig.driver.read() is None


def test_a_robot_that_has_rebooted_gets_no_commands_until_it_is_armed_again(bench):
    rig = bench(released=True).engage()
    rig.emulator.inject("silence")
    rig.emulator.robot.stamp += 6 * 10**9
    rig.link().writer(channels.states(Go2Codec)).send(LOW_STATE.encode(LOW_STATE.record()))
    rig.run(0.01)
    assert not rig.driver.engaged


@pytest.mark.parametrize(("fault", "cause"), [("silence", "not arrive"), ("bad_crc", "CRC")])
def test_without_a_readable_state_it_refuses_to_start(bench, fault, cause, monkeypatch):
    monkeypatch.setattr("sim2real.hardware.unitree.driver.CONNECT_TIMEOUT", 0.5)
    with pytest.raises(Refusal, match=f"{cause}.*sim2real doctor"):
        bench(injections=[Injection.parse(fault)]).connect()


def test_it_refuses_to_start_beside_another_commander(bench):
    rig = bench(released=True, injections=[Injection.parse("second_commander")])
    with pytest.raises(Refusal, match="another program sends commands"):
        rig.connect()


@pytest.mark.parametrize("leaves", [True, False])
def test_a_commander_passes_for_the_built_in_controller_only_if_it_ends_with_it(bench, leaves):
    rig = bench(injections=[Injection.parse("second_commander")])
    if leaves:
        emulator = rig.emulator
        rig.each_step = lambda: emulator.built_in.mode or emulator.inject("second_commander", 0)
        assert rig.engage().driver.engaged
    else:
        with pytest.raises(Refusal, match="Not arming, since another program"):
            rig.engage()
        assert rig.emulator.counts["commands"] == 0


def test_a_commander_that_comes_later_gets_damping_and_then_the_motors(bench, go2):
    rig = bench(released=True).engage()
    rig.hold(go2.keys.poses.stand)
    rig.emulator.inject("second_commander")
    rig.run(0.004)
    assert rig.emulator.damping
    assert list(rig.driver.hazards()) == ["second_commander"]
    rig.run(1.1)
    before = rig.emulator.counts["commands"]
    rig.run(0.1)
    assert rig.emulator.counts["commands"] == before


def test_a_busy_switcher_is_asked_again_and_then_named(bench):
    rig = bench(released=True).connect()
    rig.emulator.inject("busy", 10.5)
    with pytest.raises(Refusal, match="motion_switcher service stays busy"):
        rig.driver.engage()
    rig.driver.engage()
    assert rig.driver.engaged


@pytest.mark.parametrize("seconds", [8, 14])
def test_a_slow_release_is_waited_for_and_asked_for_once(bench, seconds):
    rig = bench().connect()
    built_in, releases = rig.emulator.built_in, []
    serve = built_in.serve
    spy = rig.link().reader(requests(switcher.SWITCHER), 64)

    def dawdle(positions, now):
        heard = [request.header.identity.api_id for request in spy.take()]
        releases.extend(now for api in heard if api == switcher.RELEASE_MODE)
        if not releases or now > releases[0] + seconds:
            serve(positions, now)

    built_in.serve = dawdle
    rig.driver.engage()
    assert (rig.driver.engaged, built_in.mode, len(releases)) == (True, "", 1)


def test_it_tells_of_a_remote_that_was_never_heard(bench):
    rig = bench(released=True, injections=[Injection.parse("remote_lost")]).connect()
    assert "is not heard" in rig.driver.hazards()["remote_lost"]
    rig.emulator.inject("remote_lost", 0)
    rig.run(0.004)
    assert rig.driver.hazards() == {}


def test_after_a_pause_the_command_from_before_it_is_not_sent(bench, go2):
    rig = bench(released=True).engage()
    rig.hold(go2.keys.poses.stand)
    rig.emulator.robot.stamp += 4 * 10**9
    rig.run(0.004)
    assert rig.emulator.damping
    rig.run(0.002)
    assert not rig.emulator.damping
    assert rig.driver.hazards() == {}


@pytest.mark.parametrize(
    ("order", "hazard", "sent"),
    [(Order.LOWER, "driver_stalled", 0), (Order.DAMP, "guardian_stop", 5)],
)
def test_a_driver_that_wakes_does_not_lift_what_the_guardian_let_down(
    bench, go2, order, hazard, sent
):
    rig = bench(released=True).engage()
    guardian, before = rig.driver._guardian, rig.driver.counts["commands"]
    guardian.process.send_signal(signal.SIGSTOP)
    os.waitpid(guardian.process.pid, os.WUNTRACED)
    guardian.slot.order = order
    rig.hold(go2.keys.poses.stand)
    rig.run(0.01)
    assert rig.emulator.damping
    assert (list(rig.driver.hazards()), rig.driver.counts["commands"]) == ([hazard], before + sent)


@pytest.mark.parametrize("power", [0.3, 0.5, 1.0])
def test_without_states_the_robot_is_lowered_softly_and_within_its_torque_limit(bench, go2, power):
    rig = bench(released=True, power=power).engage()
    for share in np.linspace(0, 1, 50):
        rig.hold(go2.keys.poses.rest + share * (go2.keys.poses.stand - go2.keys.poses.rest))
        rig.run(0.02)
    assert height(rig) > 0.25
    fallback, robot = Fallback(go2, rig.limits, rig.command), rig.emulator.robot
    rig.emulator.inject("silence")
    robot.stamp += 6 * 10**9
    fallback.lower(rig.emulator.now)
    torques, drops = [], []
    while not fallback.down:
        fallback.advance(rig.emulator.now)
        rig.command = fallback.command(rig.emulator.now)
        rig.run(0.004)
        torques.append(np.abs(robot.torque) / rig.limits.torque)
        drops.append(-robot.truth.linear_velocity[2] * (height(rig) < 0.16))
    assert np.max(torques) <= 1.1
    assert height(rig) < 0.13 and max(drops) < 0.3


def test_a_dead_guardian_is_a_hazard_that_drops_nothing_and_the_next_arming_starts_another(
    bench, go2
):
    rig = bench(released=True).engage()
    rig.hold(go2.keys.poses.stand)
    first = rig.driver._guardian.process
    first.kill()
    first.wait()
    rig.run(0.04)
    assert not rig.emulator.damping
    assert list(rig.driver.hazards()) == ["guardian_lost"]
    rig.driver.engage()
    rig.run(0.6)
    assert rig.driver.hazards() == {}
    assert rig.driver._guardian.process.poll() is None


def test_stamps_follow_the_steady_clock_from_the_system_clocks_start(bench):
    rig = bench(released=True).connect()
    first = rig.reading.stamp
    rig.run(0.1)
    assert rig.reading.stamp - first == pytest.approx(10**8, abs=2)
    assert abs(first - time.time_ns()) < 60 * 10**9


@pytest.mark.parametrize(
    ("kind", "gains", "delay"),
    [("noise", (35, 0.8), 0.002), ("steps", (35, 0.8), 0.024), ("noise", (100, 8), 0.012)],
)
def test_a_wild_policy_gets_at_most_110_percent_of_half_the_torque(bench, go2, kind, gains, delay):
    robot = parameters.field(go2, 7, parameters.TUNING)
    rig = bench(
        parameters=dataclasses.replace(robot, delay=np.array(delay)), power=0.5, released=True
    ).engage()
    limits, zeros, random = rig.limits, np.zeros(12), np.random.default_rng(3)
    limiter, torques = Limiter(rig.profile, limits), []
    rig.each_step = lambda: torques.append(rig.emulator.robot.torque)
    for step in range(120):
        if kind == "noise" or step % 10 == 0:
            target = rig.profile.keys.poses.stand + random.normal(
                0, 1 if kind == "noise" else 9, 12
            )
        wanted = JointCommand(target, zeros, zeros, zeros + gains[0], zeros + gains[1], zeros + 99)
        limiter.admit(wanted, rig.reading.joint_positions, 0.02)
        for _ in range(5):
            rig.command = limiter.apply(rig.reading.joint_positions, rig.reading.joint_velocities)
            rig.run(0.004)
    rig.relax()
    rig.run(0.5)
    assert 0.9 < np.max(np.abs(torques) / (rig.profile.motors.torque / 2)) <= 1.1


def test_at_full_power_a_command_within_its_limit_reaches_the_wire_unchanged(bench, go2):
    rig = bench(released=True).engage()
    listener = rig.link().reader(channels.commands(Go2Codec))
    rig.hold(rig.reading.joint_positions.round(1), kp=35, kd=0.8)
    rig.run(0.002)
    sent = Go2Codec(go2).command(LOW_CMD.decode(listener.take()[-1]))
    assert sent.table()[:5] == pytest.approx(rig.command.table()[:5], abs=1e-5)


@pytest.mark.parametrize(("name", "fix"), [("", "needs a named"), ("lo0", "Did you mean 'lo'")])
def test_an_interface_must_be_named_and_exist(name, fix):
    with pytest.raises(Refusal, match=fix):
        Link(name, 0)


@pytest.mark.parametrize("text", ["233", "-1", "one", "²"])
def test_a_bad_domain_is_refused(text, monkeypatch):
    monkeypatch.setenv(domain_variable("go2"), text)
    with pytest.raises(Refusal, match="from 0 to 232"):
        Link("lo", robot_domain("go2"))
