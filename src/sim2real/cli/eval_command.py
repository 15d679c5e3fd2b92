"""Score policies at their task, such as the standard course, on nominal and field robots.

It runs the nodes' own estimator, policy and safety monitor, without ROS. The same command gives
the same figures. docs/evaluation.md explains them, and docs/benchmark.md defines the tasks.
"""

import argparse
import os
import shlex
from collections.abc import Mapping
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.cli.video import add_video_flag, require_renderer, require_video
from sim2real.commandline.arguments import add_robot_and_jobs, add_world_flags, profile_for, whole
from sim2real.commandline.output import add_json_flag, progress_bar, reporting
from sim2real.errors import Refusal, require
from sim2real.evaluate.task import NAMES, TASKS, task_of

if TYPE_CHECKING:
    from sim2real.evaluate.evaluation import Evaluation
    from sim2real.evaluate.report.markup import Clip
    from sim2real.evaluate.results import PolicyResult
    from sim2real.evaluate.workers import Workers
    from sim2real.policy.runner import Policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    own = dict.fromkeys(name for task in TASKS.usable().values() for name in task.own_robots)
    add("policies", metavar="POLICY", nargs="+", help="ONNX files, or shipped policies' names")
    add(
        "--engine",
        metavar="E",
        help="mujoco (the default), pybullet or gazebo; several with commas; or all",
        **NAMES,
    )
    add(
        "--robots",
        choices=("nominal", "field", "both", "beyond", "all", *own),
        default="both",
        help="both (the default) is nominal and field; beyond stretches the field's ranges by "
        "half; troubles tries a walk on a ramp, in clutter, under kicks and more, one at a time",
    )
    add(
        "--runs",
        metavar="N",
        type=whole(1, 1000),
        help="episodes with each kind of robot (default: 12 walks, 1 in each trouble, else 50)",
    )
    add("--twin", metavar="FILE", help="its robot is the nominal one, and its ranges the field")
    add_world_flags(parser)
    for name, keywords in _task_flags().items():
        add(f"--{name}", **keywords)
    add("--report", metavar="FILE.html", type=Path, help="write a report with plots and clips")
    add("--clip", metavar="FILE.gif", type=Path, help="write the first policy's worst run")
    add_video_flag(parser, "that run from start to end")
    add("--force", action="store_true", help="replace the report, clip or video if it exists")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.evaluate.evaluation import Plan, evaluation_of
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.twin import Twin
        from sim2real.sim.worlds.loading import load_world

        loaded = [Policy.load(path) for path in args.policies]
        profile, flags = profile_for(loaded[0], args.robot), _given_flags(args, loaded[0])
        policies = dict(zip(_labels([policy.source for policy in loaded]), loaded, strict=True))
        twin = Twin.load(args.twin, profile) if args.twin else None
        asked = policies, profile, args.engine or (), args.robots, args.runs, twin, flags
        evaluation = evaluation_of(Plan(*asked, world=load_world(args.world, args.start)))
        _prepare_files(args, evaluation)
        with Workers(args.jobs) as workers:
            with progress_bar("Simulating") as advance:
                results = evaluation.results(workers, advance)
            _show(args, evaluation, results)
            _write_files(args, evaluation, results, workers)
        headline: dict[str, Any] = results[0].headline.to_json()
        report(headline | {"policies": [result.to_json() for result in results]})
    return 0


def _task_flags() -> dict[str, Mapping[str, Any]]:
    return {name: own for task in TASKS.usable().values() for name, own in task.eval_flags.items()}


def _given_flags(args: argparse.Namespace, policy: "Policy") -> dict[str, Any]:
    """Those of the policy's task. Another task's is refused."""
    given, own = {}, task_of(policy).eval_flags
    for name, keywords in _task_flags().items():
        value = getattr(args, name.replace("-", "_"))
        if value is not False and value != keywords.get("default"):
            given[name] = value
    for name in sorted(given.keys() - own.keys()):
        owners = [key for key, task in TASKS.usable().items() if name in task.eval_flags]
        raise Refusal(
            f"--{name} is for the {' or '.join(owners)} task, and {policy.source} is for the "
            f"{policy.contract.task_name} task. Leave it out."
        )
    return given


def _labels(sources: list[str]) -> list[str]:
    """File names, with as many of their folders as tell them apart."""
    if len(set(sources)) < len(sources):
        raise Refusal("A policy is listed twice. List each once.")
    labels = [Path(source).stem for source in sources]
    if len(set(labels)) < len(labels):
        labels = [os.path.relpath(source, os.path.commonpath(sources)) for source in sources]
    return labels


def _prepare_files(args: argparse.Namespace, evaluation: "Evaluation") -> None:
    """Refuse now, and not after minutes of simulation."""
    from sim2real.files import require_new

    paths = [path.expanduser() for path in (args.report, args.clip, args.video) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise Refusal("One file is named for two of --report, --clip and --video. Name one each.")
    if args.video:
        require_video(args.video, args.force)
    if args.report:
        require("plotly", "report", "The report")
    policies = list(evaluation.plan.policies.values())
    for path in paths:
        require("PIL", "report", "A clip")
        require_new(path, args.force, [Path(policy.source) for policy in policies])
    if args.clip or args.video:
        require_renderer()
        scenario, _ = next(evaluation.episodes(policies[0]))
        evaluation.take("", scenario, 0).require_shown()


def _show(
    args: argparse.Namespace, evaluation: "Evaluation", results: list["PolicyResult"]
) -> None:
    if args.twin:
        print(f"Here 'nominal' is the robot in {args.twin}, and 'field' its ranges.\n")
    for table in evaluation.tables(results):
        if len(table) > 1:
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            print(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in table), "", sep="\n")
    for result in results:
        print(f"{result.name}: {result.verdict.grade}. {result.verdict.reason}")
    for result in results[1:]:
        print(result.against(results[0]))


def _write_files(
    args: argparse.Namespace,
    evaluation: "Evaluation",
    results: list["PolicyResult"],
    workers: "Workers",
) -> None:
    from sim2real.evaluate.report.page import render_page

    clips: list[Clip] = []
    if args.report:
        try:
            require_renderer()
            takes = [take for result in results for take in evaluation.film(result)]
            clips = list(workers.map(methodcaller("clip"), takes))
        except Refusal as refusal:
            print(f"The report has no clips. {refusal}")
        sections = evaluation.sections(results, clips)
        _write(args.report, render_page(results, sections, _command(args, evaluation)))
    if args.clip:
        own = evaluation.film(results[0])
        _write(args.clip, (clips[len(own) - 1] if clips else own[-1].clip())[1])
    if args.video:
        print("Filming the worst run.", flush=True)
        _write(args.video, evaluation.film(results[0])[-1].video())


def _write(path: Path, content: str | bytes) -> None:
    from sim2real.files import write_atomically

    data = content.encode(errors="replace") if isinstance(content, str) else content
    write_atomically(path.expanduser(), data)
    print(f"Wrote {path}.")


def _command(args: argparse.Namespace, evaluation: "Evaluation") -> str:
    words = ["sim2real", "eval", *args.policies]
    given = {name: getattr(args, name) for name in ("robot", "twin", "world", "start")}
    for name, value in (evaluation.settings() | given).items():
        if str(value).startswith("-"):
            words.append(f"--{name}={value}")
        elif value is True:
            words.append(f"--{name}")
        elif value:
            words += [f"--{name}", ",".join(value) if isinstance(value, list) else str(value)]
    return shlex.join(words)
