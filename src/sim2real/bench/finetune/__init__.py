"""How much of its lost score a policy wins back on robots with a hidden flaw.

Each flaw grows by a quarter at a time until it costs 0.15 of score. The robot is then driven and
recorded, and its bags are all that fine-tuning is given. Scores are taken on the hidden robot.
"""

import argparse
import sys
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sim2real.adapt.finetune.choices import STEPS, Choices
from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.learn.prerequisites import prepare

if TYPE_CHECKING:
    from sim2real.bench.finetune.changed_robots import Judge
    from sim2real.policy.runner import Policy
    from sim2real.sim.parameters import Parameters

FLAWS = ("payload", "delay", "leg", "backpack")
METHODS = ("twin", "residual", "progressive", "bags-only", "imitate")
PUPIL_GAINS = {"kp": 28, "kd": 1.0}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="go2_walk", help="the parent and demonstrator (default: go2_walk)")
    add("--method", nargs="+", choices=METHODS, default=METHODS, help="(default: all)")
    backpack = "backpack is 4 kg behind the trunk, and a weak knee (default: the others)"
    add("--flaw", nargs="+", choices=FLAWS, default=FLAWS[:-1], help=backpack)
    add("--field-robot", metavar="N", type=whole(0), help="hide this robot, and not the flaws")
    add("--pupil", metavar="POLICY", help="the one that imitates (default: an untrained network)")
    add("--seconds", type=whole(10, 180), default=120, help="of bag for a robot (default: 120)")
    add("--steps", type=whole(1), default=STEPS, help=f"of learning (default: {STEPS:,})")
    add("--runs", type=whole(1, 100), default=2, help="of the course for a score (default: 2)")
    add("--seed", type=whole(0), default=0, help="of the learning (default: 0)")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    prepare()
    with reporting(args.json) as report:
        from sim2real.bench.finetune.changed_robots import Judge
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy

        policy = Policy.load(args.policy)
        pupil = Policy.load(args.pupil) if args.pupil else None
        profile = profile_for(policy, args.robot)
        methods = [method for method in dict.fromkeys(args.method) if method != "imitate"]
        with Workers(args.jobs) as workers:
            bench = _Bench(args, policy, Judge(profile, args.runs, workers))
            report({"steps": args.steps})
            if methods:
                report(bench.win_back(methods))
            if "imitate" in args.method:
                report({"imitate": bench.imitate(pupil)})
    return 0


@dataclass(frozen=True)
class _Bench:
    args: argparse.Namespace
    policy: "Policy"
    judge: "Judge"

    def win_back(self, methods: list[str]) -> dict[str, Any]:
        """Every hidden robot is fixed before any fine-tuning."""
        from sim2real.adapt.finetune.comparison import summary
        from sim2real.sim import parameters

        judge, policy, number = self.judge, self.policy, self.args.field_robot
        healthy = judge(policy, judge.robot({})).score
        print(f"Without a flaw: {healthy:.3f}", flush=True)
        hidden = {}
        for flaw in dict.fromkeys(self.args.flaw) if number is None else ():
            values, before = judge.worsen(policy, flaw, healthy)
            hidden[flaw] = judge.robot(values), values, before
        if number is not None:
            robot = parameters.field(judge.profile, number)
            hidden["field"] = robot, {"number": number}, judge(policy, robot)
        robots = {}
        for name, (robot, values, before) in hidden.items():
            print(f"{name} {values}: {before.score:.3f}, {before.stops} stops", flush=True)
            own = self._adapt(robot, before.score, healthy, methods)
            robots[name] = {"parameters": values, "before": summary(before), **own}
        shares = {m: sum(r[m]["won_back"] for r in robots.values()) / len(robots) for m in methods}
        for method, share in shares.items():
            print(f"{method} wins back {share:.0%} of the loss on average.")
        return {"healthy": healthy, "robots": robots, "won_back": shares}

    def _adapt(
        self, robot: "Parameters", before: float, healthy: float, methods: list[str]
    ) -> dict[str, Any]:
        """CPU time counts identifying and learning. The command's own comparison is left out."""
        from sim2real.adapt.finetune.comparison import summary
        from sim2real.adapt.finetune.finetuning import Hooks
        from sim2real.adapt.finetune.twins import twin_from
        from sim2real.bench.finetune.changed_robots import drive
        from sim2real.tasks.velocity.finetuning.walking import WalkingFinetuning

        profile = self.judge.profile
        logs, began = drive(profile, robot, self.policy, self.args.seconds), time.process_time()
        twin = twin_from(logs, profile, _warn, needed=True)[0]
        identifying = time.process_time() - began
        results: dict[str, Any] = {"bags": len(logs), "bag_seconds": sum(x.seconds for x in logs)}
        for method in methods:
            began = time.process_time()
            finetuning = WalkingFinetuning(self.policy, profile, logs, self._choices(method), twin)
            child = finetuning.learn(Hooks())
            seconds = identifying + time.process_time() - began
            after = self.judge(child, robot)
            share = (after.score - before) / max(healthy - before, 0.01)
            results[method] = summary(after) | {"won_back": share, "cpu_seconds": round(seconds)}
            print(
                f"  {method:12}{after.score:.3f}, {after.stops} stops: {share:4.0%} won back "
                f"in {seconds:.0f} s of CPU time",
                flush=True,
            )
        return results

    def imitate(self, pupil: "Policy | None") -> dict[str, float]:
        from sim2real.adapt.finetune.finetuning import Hooks
        from sim2real.bench.finetune.changed_robots import drive
        from sim2real.learn.learner import Learner
        from sim2real.policy.runner import Policy
        from sim2real.sim.twin import Twin
        from sim2real.tasks.velocity.finetuning.walking import WalkingFinetuning
        from sim2real.tasks.velocity.recipe import VelocityRecipe

        judge, profile = self.judge, self.judge.profile
        if pupil is None:  # It knows nothing, and its gains are not the demonstrator's.
            changes = {"policy": PUPIL_GAINS, "gait": {"primer": 0}, "ppo": {"robots": 8}}
            blank = Learner(
                VelocityRecipe.load("go2_flat", self.args.robot, changes=changes), self.args.seed
            )
            pupil = Policy(blank.export(), "untrained.onnx")
        twin = Twin.load_or_nominal(None, profile)
        logs = drive(profile, judge.robot({}), self.policy, self.args.seconds)
        child = WalkingFinetuning(pupil, profile, logs, self._choices("imitate"), twin).learn(
            Hooks()
        )
        once = replace(judge, runs=1)  # The nominal robot has no noise.
        theirs, ours = (once(each, twin.parameters).score for each in (self.policy, child))
        share = ours / max(theirs, 0.01)
        print(f"imitate scores {ours:.3f}, {share:.0%} of the demonstrator's nominal {theirs:.3f}.")
        return {"demonstrator": theirs, "pupil": ours, "share": share}

    def _choices(self, method: str) -> Choices:
        offline = method == "bags-only"
        name = "residual" if offline else method
        return Choices(name, offline, steps=self.args.steps, seed=self.args.seed)


def _warn(sentence: str) -> None:
    print(f"Warning: {sentence}", file=sys.stderr)
