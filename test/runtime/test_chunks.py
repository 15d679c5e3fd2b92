import contextlib
import json
import os
import signal
import time
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from chunk_policies import LENGTH, RISE, frames, ramp
from sim2real import RobotState
from sim2real.cli.main import main
from sim2real.evaluate.recording import record
from sim2real.policy.phase import Phase
from sim2real.robot.workplace import USUAL
from sim2real.runtime.inference import DelayedInference, Inference, InferenceFailed
from sim2real.runtime.inference_process import InferenceProcess
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.wiring import sequence_for
from sim2real.safety.limits import Limits
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import layout


class Arm:
    """It stands, and is always at its last target."""

    def __init__(self, profile, inferring=DelayedInference, **keys):
        policy = ramp(profile, **keys)
        self.sequence = sequence_for(profile, policy, Limits.of(profile), inferring=inferring)
        self.q, self.images, self.phases = profile.keys.poses.stand, frames(255, 0), []
        self.stand()

    def stand(self):
        self.sequence.set_armed(True)
        self.sequence.stand()
        while self.sequence.phase is not Phase.STANDING:
            self.play(1)
        self.sequence.start()

    def play(self, steps):
        """shoulder_pan's targets, until one is withheld."""
        pans = []
        for _ in range(steps):
            command = self.sequence.step(RobotState(self.q, 0 * self.q, images=self.images), 0)
            if command is None:
                break
            self.q = command.position
            pans.append(self.q[0])
            self.phases.append(self.sequence.phase.value)
        return np.array(pans)


class Scripted(Inference):
    def __init__(self, chunk):
        self.chunk, self.given_up = chunk, 0

    def ask(self, observation, frames):
        pass

    def answer(self):
        return self.chunk

    def give_up(self):
        self.given_up += 1


def test_it_holds_for_its_first_chunk_and_then_moves_without_a_pause(so101):
    arm = Arm(so101)
    pans = arm.play(200)
    assert pans[:6] == pytest.approx(0, abs=1e-6)  # 0.2 s
    assert pans[12:30] == pytest.approx(RISE * np.arange(7, 25), abs=1e-6)
    # Each chunk continues the line, but only if the six steps that it took are skipped.
    assert np.diff(pans[12:]) == pytest.approx(RISE, abs=1e-6)
    assert (arm.sequence.player.held, arm.sequence.player.latency) == (0, 6)


def test_every_says_how_many_steps_of_each_chunk_are_played(so101):
    arm, arrivals = Arm(so101, chunk={"length": LENGTH, "every": 10, "delay": 0.1}), []
    for step in range(60):
        arm.play(1)
        arrivals += [step] * arm.sequence.player.arrived
    assert arrivals[:3] == [3, 13, 20]


@pytest.mark.parametrize(("delay", "share"), [(0.1, 0.5), (0.5, 1)])
def test_the_cameras_are_told_well_before_it_looks(so101, delay, share):
    arm, soon = Arm(so101, chunk={"length": LENGTH, "delay": delay}), []
    for step in range(150):
        arm.play(1)
        assert step < 20 or not arm.sequence.player.asked or all(soon[-3:])
        soon.append(arm.sequence.player.asks_soon)
    assert np.mean(soon) <= share


def test_an_overdue_chunk_makes_no_more_work_for_the_cameras(so101):
    arm = Arm(so101, lambda _: Scripted(None))
    arm.play(10)
    assert not arm.sequence.player.asks_soon


def test_an_arm_whose_chunk_runs_out_holds_still_and_goes_on_from_there(so101):
    arm = Arm(so101, chunk={"length": LENGTH, "delay": 1.5})
    pans = arm.play(89)
    assert pans[:45] == pytest.approx(0, abs=1e-6)
    assert pans[74:] == pytest.approx(LENGTH * RISE, abs=1e-6)
    assert np.abs(np.diff(arm.play(200))).max() < 2 * RISE and arm.q[0] > LENGTH * RISE * 1.5
    assert not arm.sequence.hazards and arm.sequence.player.held > 30


@pytest.mark.parametrize("every", [1, LENGTH])
def test_a_chunk_that_begins_far_away_is_glided_to(so101, every):
    far = np.tile(so101.keys.poses.stand + 1.8 * np.eye(6)[0], (LENGTH, 1))
    pans = Arm(so101, lambda _: Scripted(far), chunk={"length": LENGTH, "every": every}).play(150)
    assert np.diff(pans).max() * 30 < 1.5 and pans[-1] == pytest.approx(1.8, abs=1e-3)


@pytest.mark.parametrize(("value", "hazard"), [(np.nan, "non_finite_command"), (9, "wild_output")])
def test_no_step_of_an_unfit_chunk_is_sent(so101, value, hazard):
    chunk = np.tile(so101.keys.poses.stand + 0.1, (LENGTH, 1))
    chunk[-1, 2] = value
    arm = Arm(so101, lambda _: Scripted(chunk))
    assert arm.play(5) == pytest.approx([0])
    assert "elbow_flex" in arm.sequence.hazards[hazard]


def test_a_network_that_hangs_is_given_up(so101):
    hung = Scripted(None)
    arm = Arm(so101, lambda _: hung, chunk={"length": LENGTH, "timeout": 0.99})
    assert arm.play(99) == pytest.approx([0] * 30)
    assert arm.sequence.hazards == {"inference_failed": "the network gave no chunk in 0.99 s"}
    assert hung.given_up == 1


def test_a_stop_discards_the_chunk_in_play_and_the_one_on_its_way(so101):
    arm = Arm(so101)
    while not (arm.sequence.player.asked and arm.sequence.player.chunks):
        arm.play(1)
    arm.sequence.set_armed(False)
    arm.images = frames(0, 0)
    arm.stand()
    assert arm.play(40) == pytest.approx(0, abs=1e-6)


def test_it_moves_to_its_start_pose_at_the_pace_of_standing_up(so101):
    arm = Arm(so101, start_pose=(so101.keys.poses.stand + 0.5 * np.eye(6)[0]).tolist())
    arm.phases.clear()
    pans = arm.play(63)
    assert [(phase, len([*run])) for phase, run in groupby(arm.phases)] == [
        ("standing_up", 60),
        ("running", 3),
    ]
    assert np.diff(pans).max() < 0.013 and pans[-3:] == pytest.approx(0.5)


def awaited(inference):
    deadline = time.monotonic() + 60
    while (chunk := inference.answer()) is None and time.monotonic() < deadline:
        time.sleep(0.01)
    return chunk


def test_a_process_answers_only_the_last_question_and_is_replaced_if_it_dies(so101):
    seen = ramp(so101).look(RobotState(*np.zeros((2, 6)), images=frames(255, 0)))
    with contextlib.closing(InferenceProcess(ramp(so101))) as inference:
        assert os.sched_getscheduler(inference.process.pid) == os.SCHED_OTHER
        inference.process.send_signal(signal.SIGSTOP)
        for angle in (0.5, 0.25):
            inference.ask(np.full((1, 6), angle), seen)
            assert inference.answer() is None
        inference.process.send_signal(signal.SIGCONT)
        assert awaited(inference)[-1] == pytest.approx([0.25 + LENGTH * RISE, *[0.25] * 5])
        inference.process.kill()
        with pytest.raises(InferenceFailed, match="has ended"):
            awaited(inference)
        inference.ask(np.zeros((1, 6)), seen)
        assert awaited(inference)[0, 0] == pytest.approx(RISE)
    assert inference.process.returncode is not None


def simulated(profile):
    mount = profile.keys.camera.model_copy(update={"width": 16, "height": 12})
    place = USUAL.model_copy(update={"cameras": {"front": mount, "wrist": mount}})
    policy = ramp(profile, workplace=place.model_dump(mode="json", exclude_none=True))
    start = {
        "pose": profile.keys.poses.stand,
        "layout": replace(layout("reach", 0), workplace=place),
    }
    return ControlLoop(
        SimulatedRobot(find_engine("pybullet"), profile, nominal(profile), **start), policy
    )


def test_a_bag_replays_and_recording_it_changes_nothing(so101, tmp_path, capfd):
    ends = []
    for recorded in (True, False):
        loop = simulated(so101)
        with (
            contextlib.closing(loop.robot),
            record(loop, tmp_path / "bag") if recorded else contextlib.nullcontext(),
        ):
            assert loop.start()
            clamped = loop.monitor.limiter.clamped_states
            for _ in range(200):
                loop.step()
            ends.append(loop.robot.joint_positions)
            assert loop.monitor.mode.value == "armed"
            assert loop.monitor.limiter.clamped_states == clamped
    assert (ends[0] == ends[1]).all() and ends[0][0] > 0.03
    capfd.readouterr()
    assert main(["replay", str(tmp_path / "bag"), "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["ok"] and result["policy"]["compared"] == result["steps"] > 120
    assert main(["report", str(tmp_path / "bag"), "-o", str(tmp_path / "report.html")]) == 0
