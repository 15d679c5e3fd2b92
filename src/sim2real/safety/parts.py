"""The closed set of safety's parts. A profile's joint groups choose among them, and no plug-in."""

from collections.abc import Callable

from sim2real.robot.profile import Profile
from sim2real.safety.guards import DampingGuard, FlightGuard, Guard, HoldingGuard, YieldingGuard
from sim2real.safety.limits import Limits
from sim2real.safety.safe_states import Damped, Held, Landed, SafeState, Yielded

_GUARDS: dict[str, Callable[[Profile, Limits], Guard]] = {
    "torque": DampingGuard,
    "position": HoldingGuard,
    "force": YieldingGuard,
    "flight": FlightGuard,
}
_SAFE_STATES: dict[str, Callable[[Profile, Limits], SafeState]] = {
    "damp": Damped,
    "hold": Held,
    "yield": Yielded,
    "land": Landed,
}


def guard_for(profile: Profile, limits: Limits) -> Guard:
    return _GUARDS["force" if profile.compliance else profile.limiter](profile, limits)


def safe_state_for(profile: Profile, limits: Limits) -> SafeState:
    return _SAFE_STATES["yield" if profile.compliance else profile.safe_state](profile, limits)
