"""The lifecycle of a multirotor: to stand is to hover, and to sit is to land."""

from collections.abc import Iterator
from dataclasses import replace

from sim2real.errors import Refusal
from sim2real.policy.flight_goals import FlightGoals
from sim2real.policy.phase import Phase
from sim2real.robot import rotations
from sim2real.robot.flight.motion import CUT, Motion, command_of, length
from sim2real.robot.flight.steering import SINK, Steering
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.runtime.sequence import Sequence
from sim2real.safety.envelope import AIRBORNE, Envelope

NEAR, CALM = 0.05, 0.3  # m from its height and m/s, at which it hovers
WEIGHING = 0.8  # s for which it hovers after a policy, or a heavy one would sink too fast to land
GATE_TIMEOUT = 10.0  # s without passing one, after which a race is given up
NO_TRACK = "The policy races, and knows no gates. Give --world TRACK.yaml, or publish `gates`."


class FlyingSequence(Sequence):
    goals: FlightGoals

    @staticmethod
    def seconds_to_sit(profile: Profile) -> float:
        assert profile.flight
        return 3 + WEIGHING + profile.flight.fence[2][1] / SINK

    def start(self) -> None:
        if self.policies[self.selected].contract.goal.kind == "race" and not len(self.goals.gates):
            raise Refusal(NO_TRACK)
        super().start()

    @property
    def _motion(self) -> Motion:
        state, turn = self._state, rotations.matrix(self._state.orientation)
        assert state.position is not None and state.linear_velocity is not None
        return Motion(state.position, turn @ state.linear_velocity, turn, state.angular_velocity)

    def _passive(self) -> JointCommand:
        return CUT

    def _play(self) -> Iterator[JointCommand]:
        profile = self._profile
        assert profile.flight
        envelope, resting = Envelope(profile), profile.base_height(profile.keys.poses.rest)
        given = profile.description.mass, self.period
        while True:
            yield from self._idle()
            steering: Steering | None = None  # while it is on the floor
            weighed = self._now
            while self._wanted is not Phase.PASSIVE:
                self._activate(self.selected)
                motion, races = self._motion, self.goals.races
                if not steering and not races:  # A race begins on the floor.
                    self.phase, steering = (
                        Phase.STANDING_UP,
                        Steering(motion, envelope.inner, resting),
                    )
                    steering.target[2] = profile.flight.height
                if steering and self.phase is Phase.STANDING_UP:
                    ready = abs(steering.target - motion.position)[2] < NEAR
                    self.phase = Phase.STANDING if ready else self.phase
                elif self._wanted is Phase.RUNNING and not (races and not len(self.goals.gates)):
                    yield from self._run()
                    self.phase, motion = Phase.STOPPING, self._motion
                    weighed = self._now + WEIGHING
                    aloft = motion.position[2] > AIRBORNE or motion.velocity[2] > CALM
                    steering = Steering(motion, envelope.inner, resting) if aloft else None
                elif self.phase is not Phase.STOPPING or length(motion.velocity) < CALM:
                    self.phase = Phase.STANDING
                yield command_of(steering.hold(motion, *given)) if steering else CUT
            while steering and not steering.landed:
                self.phase = Phase.SITTING_DOWN
                steer = steering.hold if self._now < weighed else steering.land
                yield command_of(steer(self._motion, *given))

    def _run(self) -> Iterator[JointCommand]:
        """Until it is called off, another policy is chosen, or the race is over."""
        self._runner.reset()
        self.phase, goals, gained = Phase.RUNNING, self.goals, (0, self._now)
        goals.begin(self._motion.position)
        while self._wanted is Phase.RUNNING and not self._switching:
            self._state = replace(self._state, track=goals.ahead(self._motion.position))
            gained = gained if goals.passed == gained[0] else (goals.passed, self._now)
            if goals.finished or (goals.races and self._now - gained[1] > GATE_TIMEOUT):
                self._wanted = Phase.STANDING
            else:
                yield self._act(halt=False)
        goals.flying = False
        if self._switching and self._wanted is Phase.RUNNING:  # Choosing one is no order to race.
            self._wanted = Phase.STANDING
