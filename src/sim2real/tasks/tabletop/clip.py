"""An arm's episode, played again and filmed: from outside, and as its policy saw it."""

import numpy as np
from PIL import Image

from sim2real.evaluate.judge import TOLERANCE, Judge
from sim2real.evaluate.report.camera import Prop
from sim2real.evaluate.report.clip import SIZE, Film, animate
from sim2real.evaluate.report.markup import Clip
from sim2real.evaluate.tabletop import Setting, TableEpisode, run_episode
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.state import Pixels, level
from sim2real.sim.tabletop import REGION_CENTRE, REGION_RADII, object_shape

FRAME_PERIOD = 0.1  # s
INSET = 128  # pixels high
COLOURS = 128
OBJECT, GOAL = (215, 45, 40), (110, 200, 150)


def film(name: str, setting: Setting, episode: TableEpisode) -> Clip:
    """At true speed, under the policy's name."""
    reel = Film(setting.profile, close_up=True)
    centre = np.add(REGION_CENTRE, (REGION_RADII[0], 0))

    def shoot(judge: Judge) -> None:
        if not judge.done and judge.seconds + 1e-6 < len(reel.frames) * FRAME_PERIOD:
            return
        pose = np.concatenate([np.zeros(3), level(), loop.robot.joint_positions])
        thing, goal = loop.robot.tabletop, episode.layout.goal
        place = np.eye(4)
        place[:3, :3], place[:3, 3] = rotations.matrix(thing.orientation), thing.position
        props: list[Prop] = [(object_shape(setting.kind), place, OBJECT)]
        if goal is not None:
            disc = Shape("cylinder", (TOLERANCE[setting.kind], 4e-4), np.eye(4), "goal")
            props.append((disc, np.eye(4), GOAL))
            props[-1][1][:2, 3] = goal[:2]
        ending = (judge.failure or "success") if judge.done else ""
        title = f"{name[-32:]}\n{judge.seconds:.1f} s\n{judge.error * 100:.1f} cm off\n{ending}"
        reel.shoot(title, pose, centre, props)
        if setting.policy.pixels is not None:
            _inset(reel, setting.policy.pixels)

    with setting.episode(episode.number, quick=True) as loop:
        run_episode(loop, shoot)
    caption = (
        f"{name} in episode {episode.number} ({setting}): "
        f"{episode.fault or episode.failure or 'success'}, {episode.error * 100:.1f} cm off."
    )
    return caption, animate(reel.frames, FRAME_PERIOD, pause=True, colours=COLOURS)


def first_sights(setting: Setting, count: int) -> list[Pixels]:
    """What the policy saw at its first step, in each of the first episodes."""
    sights = []
    for number in range(count):
        with setting.episode(number, quick=True) as loop:
            if loop.start() and setting.policy.pixels is not None:
                sights.append(setting.policy.pixels)
    return sights


def _inset(reel: Film, seen: Pixels) -> None:
    scale = INSET / max(seen.shape[:2])
    size = max(1, round(seen.shape[1] * scale)), max(1, round(seen.shape[0] * scale))
    inset = Image.fromarray(seen).resize(size, Image.Resampling.NEAREST)
    reel.frames[-1].paste(inset, (SIZE[0] - 10 - size[0], 10))
    reel.write("what it sees", 10, 13 + size[1])
