"""Episodes of the script or of a policy, filmed by every camera of the workplace."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.bags.lerobot.demonstrations import USUAL_CAMERA, Moment, at_rate
from sim2real.evaluate.tabletop import Setting, run_episode
from sim2real.evaluate.task import task_of
from sim2real.evaluate.teaching import Request, Teacher
from sim2real.policy.contract import Contract
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.robot.workplace import Workplace
from sim2real.sim.looks import Look, draw_look, find_look, plain_look
from sim2real.sim.parameters import TRAINING
from sim2real.sim.renderer import Renderer, find_renderer
from sim2real.sim.twin import Twin
from sim2real.tasks.tabletop.recipe import TabletopRecipe

BATCH = 32  # arms that the script drives at once
EPISODES_A_SEED = 1 << 24
INSTRUCTIONS = {
    ("tabletop", "reach"): "Reach for the object.",
    ("tabletop", "pick_place"): "Pick up the object and put it down at the goal.",
}


@dataclass(frozen=True)
class Take:
    """An episode that has been played, and not yet drawn."""

    rows: list[tuple[Array, ...]]  # sensed joints, targets, and the arguments of `Renderer.render`
    goal: Array | None
    look: Look


class TableTeacher(Teacher):
    """Drawing costs far more than physics, so it waits until an episode has succeeded."""

    workplace: Workplace

    def __init__(
        self,
        profile: Profile,
        contract: Contract,
        request: Request,
        takes: Iterable[Take | None],
    ):
        super().__init__(profile, request)
        self._kind, self._takes, self.workplace = contract.goal.kind, takes, contract.workplace
        self.task, self.goal = contract.task_name, contract.goal.model_dump(mode="json")
        self.instruction = INSTRUCTIONS.get((self.task, self._kind), "Move the object to the goal.")
        self._goals_vary = contract.goal.region is not None and not self.workplace.area.goal

    @classmethod
    def of_task(cls, load: Callable[[dict[str, Any]], Any], request: Request) -> "TableTeacher":
        recipe = load(_changes(load({}), request.fps))
        return cls(recipe.profile, recipe.contract, request, _scripted(recipe, request))

    @classmethod
    def of_policy(
        cls, policy: Policy, profile: Profile, twin: Twin | None, request: Request
    ) -> "TableTeacher":
        own = task_of(policy).scenario(policy, profile, request.engine)
        assert isinstance(own, Setting)
        setting = replace(own, stream=TRAINING, twin=twin, look=request.look or "random")
        numbers = itertools.count(request.seed * EPISODES_A_SEED)
        takes = (_played(setting, number, request.fps) for number in numbers)
        return cls(profile, policy.contract, request, takes)

    def attempts(self) -> Iterator[Iterable[Moment] | None]:
        drawing = find_renderer(self.request.engine)
        width, height = self.request.size or (None, None)
        with contextlib.ExitStack() as opened:
            cameras = {}
            for name in self.workplace.cameras or ("",):
                renderer = drawing(self.profile, self._kind, width, height, self.workplace, name)
                cameras[name or USUAL_CAMERA] = opened.enter_context(contextlib.closing(renderer))
            for take in self._takes:
                yield self._filmed(take, cameras) if take else None

    def _filmed(self, take: Take, cameras: dict[str, Renderer]) -> Iterator[Moment]:
        for renderer in cameras.values():
            renderer.show(take.look)
        for positions, targets, *scene in take.rows:
            pixels = {name: renderer.render(*scene) for name, renderer in cameras.items()}
            yield Moment(positions, targets, pixels, take.goal if self._goals_vary else None)


def _changes(recipe: TabletopRecipe, fps: int) -> dict[str, Any]:
    """The same speeds at that rate, with nothing that a learner could not foresee."""
    keys = recipe.keys
    longer = 1 / (fps * keys.policy.period)
    substeps = math.ceil(keys.physics.substeps * longer - 1e-9)
    return {
        "policy": {"period": 1 / fps, "step": (recipe.contract.action.scale * longer).tolist()},
        "physics": {"substeps": substeps, "coarse_share": 0},
        "episode": {"again": 0},
        "randomization": {"automatic": None},
        "events": {"nudge": None},
        "teacher": {"policy": None, "cloning": 1},  # A trained one would be refused at this rate.
    }


def _scripted(recipe: TabletopRecipe, request: Request) -> Iterator[Take | None]:
    """Each arm's first episode, in the arms' order, so that quick ones are not favoured."""
    script, looks, seed = recipe.script(), recipe.keys.looks, request.seed
    for batch in itertools.count():
        random = np.random.default_rng([TRAINING, seed, batch, 1])
        env = recipe.environment(random, BATCH, staggered=False)
        command, steps = env.command, []
        goals, lengths, won = command.goal.copy(), np.zeros(BATCH, int), np.zeros(BATCH, bool)
        while (playing := lengths == 0).any():
            sensed, scene = env.sensed.joint_positions.copy(), command.scene
            step = env.step(script(env.actor_input, command.sighting))
            seen = scene.joint_positions, scene.object_positions, scene.object_orientations
            steps.append((sensed, env.targets.copy(), *seen))
            ended = playing & (step.failed | step.timed_out)
            lengths[ended], won[ended] = len(steps), np.isfinite(command.seconds[ended])
        for arm in range(BATCH):
            rows = [tuple(part[arm] for part in parts) for parts in steps[: lengths[arm]]]
            workplace = recipe.workplace
            if request.look:
                number = seed * EPISODES_A_SEED + batch * BATCH + arm
                look = find_look(request.look, number, TRAINING, workplace)
            else:
                look = draw_look(looks, random, workplace) if looks else plain_look(workplace)
            yield Take(rows, goals[arm], look) if won[arm] else None


def _played(setting: Setting, number: int, fps: int) -> Take | None:
    """Through the safety monitor, at the policy's own rate, and then sampled at the dataset's."""
    times, rows = [], []
    with setting.episode(number, quick=True) as loop:

        def note(reading: Reading, _: object, answer: JointCommand) -> None:
            if loop.sequence.phase is Phase.RUNNING:
                thing = loop.robot.tabletop
                scene = loop.robot.joint_positions, thing.position, thing.orientation
                rows.append(
                    tuple(map(np.array, (reading.joint_positions, answer.position, *scene)))
                )
                times.append(loop.now)

        loop.listener = note
        judge = run_episode(loop, judge=setting.judge)
    if not judge.success:
        return None
    look = find_look(setting.look, number, setting.stream, setting.policy.contract.workplace)
    return Take([rows[row] for row in at_rate(np.array(times), fps)], judge.layout.goal, look)
