"""The keys of a navigation task's file. docs/navigation.md describes each; units are SI."""

from typing import Annotated, Literal

from pydantic import Field

from sim2real.envs.keys import PositiveRange
from sim2real.learn.keys import MethodKeys
from sim2real.policy.contract import History, TaskName, Term
from sim2real.policy.depth_rays import DepthRays
from sim2real.robot.profile_schema import Fraction
from sim2real.robot.units import METRES, PERIOD, within
from sim2real.schema import NotNegative, NotNegativeNumber, PositiveNumber, Range, Section

Amount = Annotated[Range, NotNegative]
Centimetres = Annotated[float, within(0, 0.3, METRES)]


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.05, 0.25, PERIOD)]
    walker: TaskName | None = None
    depth_rays: DepthRays = DepthRays()
    observation: Annotated[tuple[Term, ...], Field(min_length=1, max_length=64)]
    history: History = History()
    speed: Annotated[float, Field(gt=0, le=1)] = 0.8  # share of the profile's forward limit


class StandInKeys(Section):
    """How a walking policy follows its goal. Each robot draws from the ranges, for each axis."""

    gain: PositiveRange = (1.0, 1.0)
    lag: Amount = (0.0, 0.0)  # s, a time constant
    delay: Amount = (0.0, 0.0)  # s, up to one period
    bias: NotNegativeNumber = 0.0  # m/s and rad/s, at most, while it walks
    wobble: Amount = (0.0, 0.0)  # likewise, the noise of each step
    noise: Amount = (0.0, 0.0)  # likewise, of the estimate of its velocity
    stride: Centimetres = 0.07  # by which its legs may reach beyond the standing robot


class CameraKeys(Section):
    """Each is the worst that a robot draws. Without any, the camera is perfect."""

    widest: Annotated[float, Field(ge=50, le=170)] | None = None  # degrees, from field_of_view on
    blind: Centimetres = 0.0  # before the lens
    holes: Fraction = 0.0  # of the points in view, which a frame misses
    lost: Fraction = 0.0  # of the frames, which come too late
    noise: Centimetres = 0.0  # of each point's place
    swell: Centimetres = 0.0  # by which noise makes all obstacles seem nearer
    twist_degrees: Annotated[float, Field(ge=0, le=10)] = 0.0  # of the mount
    drift: Centimetres = 0.0  # of the odometry, against what is remembered
    ghosts: Fraction = 0.0  # of the rays, which end early


class NavigationKeys(MethodKeys):
    policy: PolicyKeys
    stand_in: StandInKeys = StandInKeys()
    camera: CameraKeys = CameraKeys()
    worlds: Annotated[
        dict[Literal["clutter", "thicket", "rooms"], PositiveNumber], Field(min_length=1)
    ]
