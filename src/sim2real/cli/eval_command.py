"""Score policies on the standard course, or an arm's at its table, on nominal and field robots.

It runs the nodes' own estimator, policy and safety monitor, without ROS. The same command gives
the same figures. docs/evaluation.md explains them, and docs/benchmark.md defines the tasks.
"""

import argparse
import contextlib
import functools
import os
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import TERRAIN_HELP, add_robot_and_jobs, profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require

if TYPE_CHECKING:
    from sim2real.evaluate.evaluation import Plan
    from sim2real.evaluate.report.tables import Results, Table
    from sim2real.evaluate.results import PolicyResult
    from sim2real.evaluate.workers import Workers
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", metavar="POLICY", nargs="+", help="ONNX files, or shipped policies' names")
    add(
        "--engine",
        metavar="E",
        type=_names,
        action="extend",
        help="mujoco (the default), pybullet or gazebo; several with commas; or all",
    )
    add(
        "--robots",
        choices=("nominal", "field", "both", "beyond", "all"),
        default="both",
        help="both (the default) is nominal and field; beyond stretches the field's ranges by half",
    )
    add(
        "--runs",
        metavar="N",
        type=whole(1, 1000),
        help="robots of each kind (default: 12), or an arm's episodes with each (default: 50)",
    )
    add(
        "--look",
        metavar="L",
        type=_names,
        action="extend",
        help="what an arm's camera sees: unseen (the default), random or plain; several; or all",
    )
    add(
        "--sweep",
        metavar="NAME",
        type=_names,
        action="extend",
        help="delay, payload, friction, strength or push; several with commas; or all",
    )
    add("--twin", metavar="FILE", help="its robot is the nominal one, and its ranges the field")
    add("--course", default="standard", help="standard (the default) or short")
    add("--terrain", metavar="T", default="flat", help=TERRAIN_HELP)
    add("--reference", metavar="E", help="the engine for transfer ratios (default: mujoco)")
    add("--report", metavar="FILE.html", type=Path, help="write a report with plots and clips")
    add("--clip", metavar="FILE.gif", type=Path, help="write the first policy's worst run")
    add("--force", action="store_true", help="replace the report or the clip if it exists")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy

        loaded = [Policy.load(path) for path in args.policies]
        profile = profile_for(loaded[0], args.robot)
        for policy in loaded:
            policy.contract.require_fit(profile, policy.source)
        policies = dict(zip(_labels([policy.source for policy in loaded]), loaded, strict=True))
        _prepare_files(args, loaded)
        evaluate = _at_the_table if loaded[0].contract.goal.for_hand else _on_the_course
        with Workers(args.jobs) as workers:
            results = evaluate(args, policies, profile, workers)
        headline: dict[str, Any] = results[0].headline.to_json()
        report(headline | {"policies": [result.to_json() for result in results]})
    return 0


def _on_the_course(
    args: argparse.Namespace, policies: dict[str, "Policy"], profile: "Profile", workers: "Workers"
) -> "Results":
    from sim2real.evaluate.evaluation import evaluate
    from sim2real.evaluate.report import tables

    plan = _plan(args, policies, profile)
    with _progress() as advance:
        results = evaluate(plan, workers, advance)
    _show(args, results, tables.scores(results), tables.breaking_points(results))
    _write_files(args, plan, results, workers)
    return results


def _at_the_table(
    args: argparse.Namespace, policies: dict[str, "Policy"], profile: "Profile", workers: "Workers"
) -> "Results":
    from sim2real.cli.eval_arm import ArmEvaluation
    from sim2real.evaluate.report import tables

    evaluation = ArmEvaluation(args, policies, profile)
    with _progress() as advance:
        results = evaluation.results(workers, advance)
    _show(args, results, tables.successes(results), tables.faults(results))
    if args.report or args.clip:
        from sim2real.evaluate.report.arm_clip import film, takes

        first = takes(results[0])
        filmed = [take for r in results for take in takes(r)] if args.report else first[-1:]
        clips = list(workers.map(film, filmed))
        if args.clip:
            _write(args.clip, clips[: len(first)][-1][1])
        if args.report:
            from sim2real.evaluate.report.arm_page import render_arm_page

            _write(args.report, render_arm_page(results, clips, evaluation.command()))
    return results


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _plan(args: argparse.Namespace, policies: dict[str, "Policy"], profile: "Profile") -> "Plan":
    from sim2real.evaluate.course import FIELD_RUNS, find_course
    from sim2real.evaluate.evaluation import Plan
    from sim2real.evaluate.runs import usual_engine
    from sim2real.evaluate.sweeps import find_sweeps
    from sim2real.sim.engine import ENGINES, find_engine
    from sim2real.sim.terrain import Terrain
    from sim2real.sim.twin import Twin

    if args.twin and args.sweep:
        raise Refusal("A sweep starts from the nominal robot. Leave out --twin or --sweep.")
    if args.look:
        raise Refusal(f"--look is for an arm's camera, and '{profile.name}' walks. Leave it out.")
    reference = args.reference or usual_engine()
    engines = args.engine or [reference]
    engines = [reference, *ENGINES] if "all" in engines else engines
    for engine in (*engines, reference):
        find_engine(engine)
    robots = {
        "nominal": {"nominal": args.runs or 1},
        "field": {"field": args.runs or FIELD_RUNS},
        "both": {"nominal": 1, "field": args.runs or FIELD_RUNS},
        "beyond": {"beyond": args.runs or FIELD_RUNS},
        "all": {"nominal": 1} | dict.fromkeys(("field", "beyond"), args.runs or FIELD_RUNS),
    }[args.robots]
    return Plan(
        policies,
        profile,
        tuple(dict.fromkeys(engines)),
        robots,
        reference,
        find_course(args.course),
        find_sweeps(args.sweep or [], profile),
        twin=Twin.load(args.twin, profile) if args.twin else None,
        terrain=Terrain.parse(args.terrain),
    )


def _labels(sources: list[str]) -> list[str]:
    """File names, with as many of their folders as tell them apart."""
    if len(set(sources)) < len(sources):
        raise Refusal("A policy is listed twice. List each once.")
    labels = [Path(source).stem for source in sources]
    if len(set(labels)) < len(labels):
        labels = [os.path.relpath(source, os.path.commonpath(sources)) for source in sources]
    return labels


def _prepare_files(args: argparse.Namespace, policies: list["Policy"]) -> None:
    """Refuse now, and not after minutes of simulation."""
    from sim2real.files import require_new

    if args.report:
        require("matplotlib", "report", "The report")
    if args.report and args.clip and args.report.absolute() == args.clip.absolute():
        raise Refusal(f"{args.clip} is named for both the report and the clip. Name two files.")
    for path in filter(None, (args.report, args.clip)):
        require("PIL", "report", "A clip")
        inputs = [Path(policy.source) for policy in policies]
        require_new(path.expanduser(), args.force, inputs)


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Simulating")
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _show(args: argparse.Namespace, results: "Results", *shown: "Table") -> None:
    from sim2real.evaluate.report import tables

    if args.twin:
        print(f"Here 'nominal' is the robot in {args.twin}, and 'field' its ranges.\n")
    for table in shown:
        if len(table) > 1:
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            print(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in table), "", sep="\n")
    for result in results:
        print(f"{result.name}: {result.verdict.grade}. {result.verdict.reason}")
    for sentence in tables.comparisons(results):
        print(sentence)


def _write_files(
    args: argparse.Namespace, plan: "Plan", results: list["PolicyResult"], workers: "Workers"
) -> None:
    if not (args.report or args.clip):
        return
    from sim2real.evaluate.report.clip import worst_run

    film = functools.partial(worst_run, plan.profile, plan.course)
    filmed = results if args.report else results[:1]
    clips = list(workers.map(film, [(result.name, result.cells) for result in filmed]))
    if args.clip:
        _write(args.clip, clips[0][1])
    if args.report:
        from sim2real.evaluate.report.page import render_page

        _write(args.report, render_page(plan, results, clips, _command(args, plan)))


def _write(path: Path, content: str | bytes) -> None:
    from sim2real.files import write_atomically

    data = content.encode(errors="replace") if isinstance(content, str) else content
    write_atomically(path.expanduser(), data)
    print(f"Wrote {path}.")


def _command(args: argparse.Namespace, plan: "Plan") -> str:
    words = ["sim2real", "eval", *args.policies]
    for flag, value in (
        ("--engine", ",".join(plan.engines)),
        ("--robots", args.robots),
        ("--runs", args.runs),
        ("--sweep", ",".join(sweep.name for sweep in plan.sweeps)),
        ("--course", args.course),
        ("--terrain", plan.terrain.size and plan.terrain),
        ("--reference", plan.reference),
        ("--robot", args.robot),
        ("--twin", args.twin),
    ):
        words += [flag, str(value)] if value else []
    return shlex.join(words)
