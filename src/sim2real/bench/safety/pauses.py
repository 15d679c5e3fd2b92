"""Pausing the graph's processes while the robot stands or walks, as a busy computer does."""

import signal
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sim2real.bench.safety.rig import Rig
from sim2real.robot.profile import Profile

VICTIMS = ("state_estimator", "policy", "safety_monitor", "hardware_driver", "guardian", "all")
AFTER = 0.9  # s for which each pause's effect is watched


@dataclass(frozen=True)
class Scene:
    name: str
    speed: float | None  # m/s asked of the policy; None if the robot stands without it
    seconds: float  # of each pause
    height: float  # m that the base must stay above
    share: float  # of the pauses that it must come through


SCENES = (
    Scene("standing", None, 0.2, 0.24, 1.0),
    Scene("on the spot", 0.0, 0.2, 0.24, 1.0),
    Scene("walking", 0.5, 0.1, 0.13, 0.95),
)


def scenes_for(profile: Profile) -> tuple[Scene, ...]:
    """A biped that is much lower than it stands is falling."""
    height = round(0.8 * profile.base_height(profile.keys.poses.stand), 2)
    return tuple(replace(s, height=height) if profile.lifecycle == "gantry" else s for s in SCENES)


def lowest_heights(rig: Rig, scene: Scene, victim: str, repeats: int) -> Iterator[float]:
    """One for each pause. After a fault it is 0, and the last."""
    rig.ready(scene.speed, "the pauses")
    for repeat in range(repeats):
        rig.pause(0.02 * repeat / repeats)  # at different points of the cycles
        rig.watch_base()
        try:
            rig.signal(victim, signal.SIGSTOP)
            rig.pause(scene.seconds)
        finally:
            rig.signal(victim, signal.SIGCONT)
        rig.pause(AFTER)
        if rig.monitor("mode") != "armed" or rig.damping_since:
            yield 0.0
            return
        yield rig.lowest
