"""Run a policy through the ROS 2 nodes, in a simulator or on a robot.

Ctrl-C or Ctrl-Z brings the robot to rest and closes the bag. Ctrl-\\, or a further Ctrl-C, goes
straight to the safe state.
The exit status is 1 after a fall, a fault, a node's death or a recording that had to stop.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal
from sim2real.nodes.console import never_blocking
from sim2real.nodes.exit_codes import REFUSED
from sim2real.nodes.options import Options, choices
from sim2real.nodes.signals import StopSignals

if TYPE_CHECKING:
    from sim2real.nodes.launcher import Launcher

MEMORY = "/dev/shm"  # The outcome must get through when the disk is full.


class _Once(argparse.Action):
    """In place of argparse's usual action, which keeps the last of a repeated flag in silence."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, value: Any, flag: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("given", {})
        if self.dest in given and given[self.dest] != value:
            parser.error(f"--{self.dest} is given twice, and takes one value. Leave one out")
        given[self.dest] = value
        setattr(namespace, self.dest, value)


def add_options(parser: argparse.ArgumentParser, only: tuple[str, ...] = ()) -> None:
    """The drivers' own come with any selection."""
    for name, default, text, backends in choices():
        if only and name not in only and not backends:
            continue
        if isinstance(default, bool):
            parser.add_argument(f"--{name}", action="store_true", help=text)
        elif name == "policy":
            parser.add_argument("--policy", action="append", help=text)
        else:
            text += f" (default: {default})" if default else ""
            parser.add_argument(
                f"--{name}", action=_Once, type=type(default), default=default, help=text
            )


def add_arguments(parser: argparse.ArgumentParser, only: tuple[str, ...] = ()) -> None:
    add_options(parser, only)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from sim2real.nodes.locks import claim

    options = Options.of(vars(args))
    with contextlib.ExitStack() as output, contextlib.ExitStack() as held:
        claims = held.enter_context(claim(options))
        from sim2real.nodes.graph import plan
        from sim2real.nodes.launcher import Launcher

        path = Path(held.enter_context(tempfile.TemporaryDirectory(dir=MEMORY))) / "result.json"
        with contextlib.redirect_stdout(sys.stderr):
            graph = plan(options, path)
        signals, launcher = StopSignals(), Launcher(graph, claims)
        output.enter_context(never_blocking(must_end=lambda: signals.first))
        report = output.enter_context(reporting(args.json))
        print(graph.notice, file=sys.stderr)
        launcher.run(signals)
        result = _outcome(launcher, path, options)
        report(result)
        _summarize(result, options)
    if result["fell"] or result["faults"]:
        return 1
    cut_short = (options.course or options.excite) and not result["completed"]
    return 128 + signals.first if cut_short and signals.first else int(bool(cut_short))


def _outcome(launcher: "Launcher", path: Path, options: Options) -> dict[str, Any]:
    if any(process.returncode == REFUSED for process in launcher.processes.values()):
        raise SystemExit(REFUSED)  # That node has said why.
    result: dict[str, Any] = {"score": None, "fell": None, "faults": [], "completed": False}
    if path.exists():
        result = json.loads(path.read_text())
    # A call that failed for want of a node is that node's fault, and no mistake of the user's.
    if (problem := result.pop("problem", None)) and not launcher.faults:
        raise Refusal(problem)
    result["faults"] += launcher.faults.values()
    bag = Path(options.record).expanduser().absolute()
    result["bag"] = str(bag) if options.record and (bag / "metadata.yaml").exists() else None
    return result


def _summarize(result: dict[str, Any], options: Options) -> None:
    lines = [f"Fault: {fault}" for fault in result["faults"]]
    if result["score"] is not None and "episodes" in result:
        for number, episode in enumerate(result["episodes"], options.episode):
            outcome = "success" if episode["success"] else f"failure ({episode['failure']})"
            lines.append(f"Episode {number}: {outcome} after {episode['seconds']:.1f} s.")
        lines.append(f"Success rate {result['score']:.2f} on the {options.course} course.")
    elif result["score"] is not None:
        harm = "the robot fell" if result["fell"] else "no fall"
        harm += ", but it touched an obstacle" if result.get("touched") else ""
        if "peak_force" in result:
            harm = f"with at most {result['peak_force']} N"
        lines.append(f"Score {result['score']:.2f} on the {options.course} course, {harm}.")
    elif options.course:
        why = "nothing publishes ground truth" if result["completed"] else "it was cut short"
        lines.append(f"The course has no score: {why}.")
    elif options.excite:
        lines.append(f"The excitation {'is complete' if result['completed'] else 'was cut short'}.")
    if options.record:
        unclosed = f"The bag in {options.record} was not closed. `sim2real report` reads it."
        lines.append(f"Bag: {result['bag']}" if result["bag"] else unclosed)
    print(*lines, sep="\n", end="\n" if lines else "")
