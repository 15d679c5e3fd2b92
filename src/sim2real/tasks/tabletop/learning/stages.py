"""An arm's training in its three stages: cloning the script, PPO, and distilling the student."""

from typing import Any

from sim2real.envs.episodes import Transition
from sim2real.errors import Refusal
from sim2real.evaluate.judge import TOLERANCE
from sim2real.learn.methods.method import Method
from sim2real.learn.ranks import Ranks
from sim2real.policy.contract import Contract
from sim2real.tasks.tabletop.learning.cameras import Cameras
from sim2real.tasks.tabletop.learning.cloning import Cloning
from sim2real.tasks.tabletop.learning.distillation import Distillation
from sim2real.tasks.tabletop.learning.reinforcement import Reinforcement
from sim2real.tasks.tabletop.learning.student import Student
from sim2real.tasks.tabletop.learning.trial import trial
from sim2real.tasks.tabletop.recipe import TabletopRecipe
from sim2real.tasks.tabletop.terms import Env

STAGES = CLONING, TEACHER, STUDENT = "cloning", "teacher", "student"


class Stages(Method):
    recipe: TabletopRecipe

    def __init__(self, environment: Env, ranks: Ranks):
        super().__init__(environment, ranks)
        if ranks.count > 1:
            raise Refusal("An arm's task trains in one process. Start it without torchrun.")
        recipe, self.student = self.recipe, Student(self.recipe)
        if recipe.teacher:
            self.student.load_from(recipe.teacher, "head")
        self.stages: dict[str, dict[str, float]] = {}
        """For each stage so far: its steps, and for the teacher's a `trial` at its end."""
        self._student_from = 1.0  # the run's progress when the student began
        # Made first, so that a machine that cannot render is refused before the teacher trains.
        self._cameras = Cameras(recipe, environment.random)
        self._method: Method
        cloning = recipe.keys.teacher.cloning
        self._enter(STUDENT if recipe.teacher else CLONING if cloning else TEACHER)

    def prepare(self, progress: float) -> None:
        while (own := self._own_progress(progress)) >= 1 and self.stage != STUDENT:
            self._finish_stage()
        self._progress = own

    def collect(self, progress: float) -> list[Transition]:
        steps, record = self._method.collect(self._progress), self.stages[self.stage]
        record["steps"] += len(steps) * self.environment.robots
        if self.stage == TEACHER:
            record["tolerance"] = round(self.environment.command.tolerance, 4)
        return steps

    def learn(self, progress: float) -> dict[str, float]:
        metrics = self._method.learn(self._progress)
        return {f"{self.stage}/{name.removeprefix('ppo/')}": v for name, v in metrics.items()}

    def state(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "stages": self.stages,
            "student_from": self._student_from,
            "weights": self.student.state_dict(),
            "method": self._method.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.student.load_state_dict(
            {name: state["weights"][name] for name in self.student.state_dict()}
        )
        self.stages, self._student_from = state["stages"], float(state["student_from"])
        self._enter(STAGES[STAGES.index(state["stage"])])
        self._method.restore(state["method"])

    def export(self, contract: Contract) -> bytes:
        return self.student.export(contract)

    def provenance(self) -> dict[str, Any]:
        teacher = self.recipe.teacher
        return {"stages": self.stages} | ({"teacher": teacher.sha256} if teacher else {})

    def _enter(self, stage: str) -> None:
        self.stage, recipe, head, old = stage, self.recipe, self.student.head, self.environment
        self.stages.setdefault(stage, {"steps": 0})
        head.requires_grad_(stage != STUDENT)
        robots = recipe.keys.student.robots if stage == STUDENT else None
        reached = {"difficulty": old.difficulty, "shares": old.curriculum.shares()}
        self.environment = environment = recipe.environment(old.random, robots, **reached)
        environment.command.tolerance = TOLERANCE[recipe.keys.kind]
        if stage == CLONING:
            self._method = Cloning(environment, head, recipe)
        elif stage == TEACHER:
            self._method = Reinforcement(environment, head)
        else:
            self._method = Distillation(environment, self.student, self._cameras)

    def _own_progress(self, progress: float) -> float:
        """Through the present stage. The teacher's are cut short where the budget is small."""
        if self.stage == STUDENT:
            self._student_from = min(self._student_from, progress)
            return (progress - self._student_from) / max(1 - self._student_from, 1e-9)
        keys = self.recipe.keys.teacher
        before, own = (0, keys.cloning) if self.stage == CLONING else (keys.cloning, keys.steps)
        by_budget = progress / keys.share * (keys.cloning + keys.steps) - before
        return max(self.stages[self.stage]["steps"], by_budget) / own if own else 1.0

    def _finish_stage(self) -> None:
        if self.stage == CLONING:
            self.stages["script"] = trial(self.recipe, self.recipe.script())
        self.stages[self.stage] |= trial(self.recipe, self.student.head.control)
        self._enter(STAGES[STAGES.index(self.stage) + 1])
