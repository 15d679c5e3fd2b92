"""The nodes' estimator, sequence, monitor and gate around a simulator, without ROS."""

from collections.abc import Callable, Iterable

import numpy.typing as npt

from sim2real.estimation.estimator import Estimate
from sim2real.estimation.flight import estimator_for
from sim2real.policy.decimation import Cadence
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.contact.wrench import MeanWrench
from sim2real.robot.state import NANOSECONDS, JointCommand, Reading, RobotState
from sim2real.runtime.camera_feed import CameraFeed
from sim2real.runtime.depth_feed import DepthFeed
from sim2real.runtime.map_feed import MapFeed
from sim2real.runtime.switching import grid_of, require_switchable
from sim2real.runtime.wiring import (
    allowances,
    brake_on,
    depth_hazards,
    follow_mode,
    hand_in,
    sequence_for,
    shared_limits,
)
from sim2real.safety.gate import Gate
from sim2real.safety.hazards import Hazard
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim.simulated_robot import SimulatedRobot

START_TIMEOUT = 10.0  # s of simulated time in which to arm and stand up
PolicyStep = tuple[RobotState, JointCommand]


class ControlLoop:
    """Each `step` is one state's way through the graph. Control sees the sensors alone."""

    def __init__(
        self,
        robot: SimulatedRobot,
        policy: Policy,
        power: float = 1.0,
        recovery: Policy | None = None,
        frame_offset: int = 0,
        others: Iterable[Policy] = (),
        depth: bool = False,
    ):
        """A camera takes its frames `frame_offset` states after the policy's steps.

        `sequence.select` switches between the policy and the `others`. With `depth`, a simulated
        depth camera slows the robot before obstacles.
        """
        profile, looks = robot.profile, tuple(policy.contract.all_cameras)
        policies = policy, *others
        require_switchable(policies, profile)
        limits = shared_limits(profile, policies, power)
        self._allowances = allowances(profile, policies, power)
        self.robot = robot
        self.estimator = estimator_for(profile)
        self.sequence = sequence_for(
            profile, policy, limits, recovery=recovery, others=policies[1:]
        )
        self.monitor = Monitor(profile, guard_for(profile, limits), policy.period, looks)
        self.gate = Gate(profile, limits)
        self._token, self._moving, self._felt = "", False, MeanWrench()
        self.estimate: Estimate | None = None
        self.spoil: Callable[[Reading], Reading] = lambda reading: reading
        """Replace this to alter what the sensors say."""
        self.listener: Callable[[Reading, PolicyStep | None, JointCommand], None] | None = None
        """Is told each state, the policy's step if it took one, and the monitor's answer."""
        self.watch: Callable[[ControlLoop], None] | None = None
        """Is called at each state. Unlike a listener, it has no more camera frames drawn."""
        self._cadence = Cadence(policy.period, profile.state_period)
        self.camera = CameraFeed(robot, policy.contract, frame_offset) if looks else None
        self.maps = MapFeed(robot, grid, self.sequence) if (grid := grid_of(policies)) else None
        self.brake = brake_on(self.sequence, profile) if depth else None
        self.depth = DepthFeed(robot, self.brake) if self.brake else None

    @property
    def now(self) -> float:
        return self.robot.stamp / NANOSECONDS

    def step(self, goal: npt.ArrayLike | None = None) -> Reading:
        monitor, sequence, camera = self.monitor, self.sequence, self.camera
        reading = self.spoil(self.robot.step())
        now = self.now
        for name, taken in (camera.step(self._unlooking()) if camera else {}).items():
            monitor.see_image(taken, now, name)
        opening = monitor.mode.moving and not self._moving  # It was armed since the last step.
        monitor.observe(reading, now)
        self.gate.take_judged(reading, monitor.inputs.believed, monitor.inputs.fallen)
        if opening:
            self._token = self.gate.open(now)
        mode = monitor.mode
        if (sequence.armed, sequence.recovering) != (mode is Mode.ARMED, mode is Mode.RECOVERING):
            follow_mode(sequence, mode)
        if monitor.sitting:
            sequence.sit()
        self.estimate = estimate = self.estimator.update(reading)
        if self.maps:
            self.maps.step(estimate)
        if self.depth:
            self.depth.step(estimate, reading.joint_positions)
        step = None
        self._felt.take(reading.wrench)
        if estimate is not None and self._cadence.due(reading.stamp):
            if goal is not None:
                sequence.goals.request(goal, now)
            scan, unseen = None, {}
            if self.maps:
                pose, scanning = (estimate.position, estimate.orientation), self.maps.scanning
                scan = scanning.step(reading.stamp, *pose, reading.joint_positions)
                unseen = scanning.hazards
            if self.brake:
                self.brake.place(
                    rotations.pose(estimate.position, estimate.orientation), reading.stamp
                )
                unseen = unseen | depth_hazards(self.brake, sequence)
            state = RobotState(
                reading.joint_positions,
                reading.joint_velocities,
                estimate.orientation,
                estimate.angular_velocity,
                estimate.linear_velocity,
                camera.images.get("") if camera else None,
                scan,
                camera.images if camera else {},
                position=estimate.position,
                wrench=self._felt.pop(),
            )
            command = sequence.step(state, now)
            self._cadence.period = sequence.period
            monitor.report("policy", unseen | sequence.hazards, now)
            if command is not None:
                step, own = (state, command), self._allowances[sequence.active]
                hand_in(monitor, command, reading.stamp, sequence.phase, now, allowance=own)
        self.gate.offer(answer := monitor.answer(), self._token, reading.stamp, now)
        self.robot.write(self.gate.command(now))
        self.robot.attend(sequence.phase)
        self._moving = monitor.mode.moving
        if self.listener:
            self.listener(reading, step, answer)
        if self.watch:
            self.watch(self)
        return reading

    def start(self) -> bool:
        """Arm, stand up and hand over to the policy. Returns whether all of that worked."""
        deadline = self.now + START_TIMEOUT
        while self.monitor.hazards and self.now < deadline:
            self.step()
        if self.monitor.hazards:
            self.monitor.fault = self.monitor.hazards[0]
            self.monitor.stop()
            return False
        self.monitor.arm(self.now)
        self.sequence.set_armed(True)
        self.sequence.stand()
        if camera := self.camera:
            camera.drawing = self.listener is not None
            while self.sequence.phase is not Phase.STANDING and self.sequence.armed:
                self.step()
            camera.drawing = True
            for _ in range(max(camera.states_per_frame.values())):
                self.step()
        while self.sequence.armed and self.sequence.obstacle:
            if self.now > deadline + START_TIMEOUT:
                self.monitor.note(Hazard("airborne", self.sequence.obstacle), self.now)
            self.step()
        if self.sequence.armed:
            self.sequence.start()
        while self.sequence.phase is not Phase.RUNNING and self.sequence.armed:
            self.step()
        return self.sequence.armed

    def recover(self) -> None:
        """Begin to get up, as `safety/recover` does, or raise the monitor's Refusal."""
        self.monitor.recover(self.now)
        self.sequence.recover()

    def _unlooking(self) -> float:
        """s for which the policy plays a chunk without asking for the next, at least."""
        player, sequence = self.sequence.player, self.sequence
        if not player or self.listener or sequence.phase is not Phase.RUNNING:
            return 0.0
        return (player.steps_to_asking - 1) * sequence.period
