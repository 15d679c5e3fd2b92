"""Runs any driver's emulator in real time, with its ground truth and camera beside it."""

import argparse
import contextlib
import gc
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.task import Launch, Task, task_of
from sim2real.hardware import priority
from sim2real.hardware.emulation import Emulator, Stage
from sim2real.nodes.signals import catching_signals
from sim2real.nodes.stage.observer import Observer, TableView
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.workplace import USUAL
from sim2real.sim.layouts import kinds_for, layout_for
from sim2real.sim.looks import find_look
from sim2real.sim.parameters import EVALUATION
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import Layout
from sim2real.sim.twin import Twin
from sim2real.sim.worlds.loading import load_world


class RealTimeStage(Stage):
    def __init__(self, args: argparse.Namespace, profile: Profile, stack: contextlib.ExitStack):
        self.args, self.profile, self.stack = args, profile, stack
        self.parameters = Twin.load_or_nominal(args.twin, profile).robot(args.field_robot)
        self.world = load_world(args.world, args.start)
        self._has_ros = importlib.util.find_spec("rclpy") is not None
        self._shows: list[tuple[float, Callable[[], None]]] = []  # with each one's period
        self._task: Task | None = None

    def show_base(self, robot: SimulatedRobot) -> bool:
        if self._has_ros:
            from sim2real.nodes.stage.ground_truth import PERIOD, GroundTruth

            truth = GroundTruth(robot, self.args.namespace)
            self.stack.callback(truth.close)
            self._truth = truth
            self._shows.append((PERIOD, truth.publish))
        return self._has_ros

    def show_room(self, robot: SimulatedRobot, tracked: Callable[[], bool]) -> None:
        if self._has_ros:
            self._shows.append((robot.period, self._truth.room(tracked)))

    def lay_table(self) -> Layout:
        args, workplace = self.args, USUAL
        # Not argparse's defaults, or another emulator could not tell that these flags were given.
        args.engine, args.look = args.engine or "pybullet", args.look or "plain"
        args.episode, args.policy = args.episode or 0, args.policy or ""
        if args.episode < 0:
            raise Refusal(f"--episode is {args.episode}. Episodes are numbered from 0.")
        if args.policy:
            if args.task:
                raise Refusal("--policy lays the table for its own task. Leave --task out.")
            policy = Policy.load(args.policy)
            policy.contract.require_fit(self.profile, policy.source)
            launch = Launch(policy, self.profile, args.engine, args.look, args.episode)
            self._task, workplace = task_of(policy), policy.contract.workplace
            args.task = self._task.plan(launch).get("tabletop")
        kinds = kinds_for(self.profile)
        args.task = args.task or kinds[0]
        if args.task not in kinds:
            raise Refusal(f"There is no task '{args.task}'. {suggest(args.task, kinds)}")
        find_look(args.look)
        return layout_for(self.profile, args.task, args.episode, EVALUATION, workplace)

    def has_course(self) -> bool:
        return self._task.has_course if self._task else True

    def show_table(self, robot: SimulatedRobot, camera_on: Callable[[], bool]) -> bool:
        if self._has_ros:
            observer = Observer(
                TableView(*(getattr(self.args, name) for name in TableView._fields))
            )
            self.stack.callback(observer.close)
            period = self.profile.state_period
            self._shows.append((period, lambda: observer.show(robot, camera_on())))
        return self._has_ros

    def serve(self, emulator: Emulator, greeting: str) -> dict[str, Any]:
        if emulator.robot.world is not self.world:
            raise Refusal("This emulator does not set up a world. Leave --world out.")
        signals = self.stack.enter_context(catching_signals(patient=True))
        joints, robot = self.profile.joints, emulator.robot
        shows = [(max(1, round(period / robot.period)), show) for period, show in self._shows]
        peak, steps = np.zeros(len(joints)), 0

        def go_on() -> bool:
            nonlocal steps
            steps += 1
            np.maximum(peak, np.abs(robot.torque), out=peak)
            for every, show in shows:
                if steps % every == 0:
                    show()
            return not signals and emulator.now < self.args.seconds

        priority.raise_priority(priority.EMULATOR)  # A robot does not wait for other programs.
        gc.freeze()
        print(greeting, file=sys.stderr, flush=True)
        emulator.run(go_on)
        return {
            "seconds": round(emulator.now, 3),
            "dropped_seconds": round(emulator.dropped, 3),
            **emulator.counts,
            "peak_torque": dict(zip(joints, peak.round(2).tolist(), strict=True)),
        }
