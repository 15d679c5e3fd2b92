"""Steps a simulated robot in lockstep with the graph, so that a busy machine only slows it."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.backend_node import BackendNode
from sim2real.nodes.camera import image_topics
from sim2real.nodes.runtime import spin
from sim2real.nodes.sim_bridge.lockstep import Lockstep
from sim2real.nodes.stack_node import PATIENCE
from sim2real.nodes.stage.attendant import Attendant
from sim2real.nodes.stage.range_sensors import DepthTopic, MapTopic
from sim2real.nodes.stage.room import TrackTopics
from sim2real.nodes.stage.work import WorkTopic
from sim2real.nodes.tabletop import TabletopPublisher, scene_of
from sim2real.nodes.yielding import YieldingPublisher
from sim2real.policy.stored_contract import load_contract
from sim2real.robot.state import NANOSECONDS, Array, Reading
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.contact.fixture import numbered
from sim2real.sim.engine import find_engine
from sim2real.sim.layouts import layout_for
from sim2real.sim.looks import find_look
from sim2real.sim.parameters import EVALUATION
from sim2real.sim.robots import robot_class
from sim2real.sim.simulated_robot import ON_ITS_BACK, SimulatedRobot
from sim2real.sim.terrain import Terrain
from sim2real.sim.twin import Twin
from sim2real.sim.worlds.loading import load_world

TRUTH_RATE = 50.0
SHARED_CLOCK = replace(topics.CLOCK, name="/clock")  # where nodes with use_sim_time listen


class SimBridge(BackendNode):
    backend: SimulatedRobot

    def __init__(self) -> None:
        super().__init__("sim_bridge")
        profile, gui, number = self.profile, self.setting("gui", False), self.setting("field_robot")
        factor = self.setting("real_time_factor")
        if factor < 0:
            raise Refusal("real_time_factor is negative. Use 1 for real time, or 0 for no limit.")
        twin = Twin.load_or_nominal(self.setting("twin", ""), profile)
        self._build = partial(
            robot_class(profile),
            find_engine(self.setting("backend", "pybullet"), gui),
            profile,
            twin.robot(None if number < 0 else number),
            fixed_base=self.setting("hanging"),
            gui=gui,
            orientation=ON_ITS_BACK if self.setting("fallen", False) else None,
            terrain=Terrain.parse(self.setting("terrain", "flat")),
            world=load_world(self.setting("world", ""), self.setting("world_start", "")),
        )
        self._kind, self._episode = self.setting("tabletop", ""), self.setting("episode", 0)
        self._table: TabletopPublisher | None = None
        if self._kind:
            policy = self.setting("policy", "")
            self._workplace, cameras = scene_of(load_contract(policy) if policy else None, profile)
            self.backend, served = self._lay_table(None), image_topics(cameras, self.setting)
            self._table = TabletopPublisher(self, profile, self.frames, self._workplace, served)
            self.serve(topics.NEXT_EPISODE_SERVICE, self._next_episode)
        elif self.setting("fixture", False):
            contract = load_contract(self.setting("policy", ""))
            assert contract.part
            fixture = numbered(contract.part, contract.goal.default, self._episode)
            self.backend = self._build(fixture=fixture)
        else:
            self.backend = self._build()
        robot = self.backend
        self._work = WorkTopic(self, robot) if isinstance(robot, CompliantArm) else None
        if self.backend.gantry:
            Attendant(self, self.backend, self.get_namespace())
        self._ranging = [
            Lockstep(self, sensor.step, reports, lambda: self.answered(self._answered_stamp))
            for sensor, reports in self._range_sensors()
        ]
        self._track = TrackTopics(self, self.frames.odom)
        self._clocks = [self.advertise(topics.CLOCK)]
        if (own := self.resolve_topic_name(topics.CLOCK.name)) != SHARED_CLOCK.name:
            hint = f"For this simulation's time, start your nodes with -r /clock:={own}."
            self._clocks.append(YieldingPublisher(self, SHARED_CLOCK, hint=hint))
        self._truth = self.advertise(topics.GROUND_TRUTH)
        self._states_per_truth = max(1, round(profile.keys.state_rate / TRUTH_RATE))
        self._unpaced = factor == 0
        self._due = False
        self._answered_stamp = 0
        self._in_lockstep = False
        self._stepped_at = time.monotonic()
        self.create_timer(profile.state_period / (factor or 1), self._on_tick)

    def now(self) -> float:
        return self.backend.stamp / NANOSECONDS

    def simulate(self) -> Reading:
        return self.backend.step()

    def answered(self, stamp: int) -> None:
        if self._answered_stamp < stamp <= self.backend.stamp:
            self._answered_stamp, self._in_lockstep = stamp, True
        if stamp == self.backend.stamp and (self._due or self._unpaced):
            self._step()

    def _range_sensors(self) -> Iterator[tuple[MapTopic | DepthTopic, topics.Topic]]:
        given = self, self.backend, self.frames
        if radius := self.setting("map_radius", 0.0):
            yield MapTopic(*given, self.setting("scan_topic"), radius), topics.SCAN_STATUS
        if self.setting("depth", False):
            camera = DepthTopic(*given, self.setting("depth_topic"), self.setting("global_tf"))
            yield camera, topics.DEPTH_STATUS

    def _lay_table(self, pose: Array | None) -> SimulatedRobot:
        drawn = self._episode, EVALUATION, self._workplace
        look = find_look(self.setting("look", "plain"), *drawn)
        layout = layout_for(self.profile, self._kind, *drawn)
        return self._build(pose=pose, layout=layout, look=look)

    def _next_episode(self) -> str:
        """The arm stays where it is, and its time goes on."""
        last, self._episode = self.backend, self._episode + 1
        last.close()
        self.backend = self._lay_table(last.joint_positions)
        self.backend.stamp, self._stepped_at = last.stamp, time.monotonic()
        return f"episode {self._episode}"

    def _on_tick(self) -> None:
        self._due = True
        waiting = self._in_lockstep and self._answered_stamp < self.backend.stamp
        if waiting and time.monotonic() - self._stepped_at < PATIENCE:
            return
        # A node that is this late is dead. Time goes on, so that the others can see it.
        self._in_lockstep &= not waiting
        self._step()

    def _step(self) -> None:
        if not self.publishing or any(each.holds(self.backend.stamp) for each in self._ranging):
            return
        self.backend.write(self.gate.command(self.now()))
        reading = self.simulate()
        self._due, self._stepped_at = False, time.monotonic()
        if self._table:  # First, so that a step which waits for this frame waits the least.
            self._table.publish(self.backend, self.backend.layout, reading.stamp)
        self._track.publish(self.backend)
        if self._work:
            self._work.publish(reading.stamp)
        self.publish_reading(reading)
        for clock in self._clocks:
            clock.publish(cdr.write_clock(reading.stamp))
        if self.states % self._states_per_truth == 0 and not self.profile.fixed_base:
            truth = messages.serialize_ground_truth(self.backend.truth, reading.stamp, self.frames)
            self._truth.publish(truth)


def main() -> int:
    return spin(SimBridge)


if __name__ == "__main__":
    sys.exit(main())
