"""Time the answers to kills, e-stops and hazards, pause processes, and try wild policies.

The whole graph runs with the Go2's or the G1's driver on its emulator, in real time and on
loopback. The exit status is 1 if a target is missed.
"""

import argparse
import contextlib
import math
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require
from sim2real.nodes.options import Options

TORQUE_TARGET = 1.1
WILD_SECONDS = 4.0
GROWTH_TARGET = 5.0  # MB


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--repeats", type=int, default=3, help="of each timed trial (default: 3)")
    add("--pauses", type=int, default=20, help="of each process in each scene (default: 20)")
    add("--only", default="", metavar="TEXT", help="the trials whose name holds this text")
    add("--soak", type=float, metavar="MINUTES", help="instead, walk this long and watch memory")
    add("--runs", type=int, metavar="N", help="instead, start N whole runs, which must all exit 0")
    add("--course", default="standard", help="what those runs walk (default: standard)")
    add("--busy", action="store_true", help="keep one core busy meanwhile")
    add("--robot", default="go2", help="go2 (the default), g1, or the path of such a profile")
    add("--policy", default="", help="the path of an ONNX policy (default: the shipped one)")
    add("--field-robot", type=int, metavar="N", help="this field robot, and not the nominal one")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    counts = args.repeats, args.pauses, 1 if args.runs is None else args.runs
    if min(counts) < 1 or (args.field_robot or 0) < 0:
        raise Refusal("--repeats, --pauses and --runs must be 1 or more, --field-robot 0 or more.")
    if args.soak is not None and not 0 < args.soak < math.inf:
        raise Refusal(f"--soak is {args.soak:g}. Give the minutes to walk for, such as 30.")
    require("rclpy", "ros", "Without a sourced ROS 2, this benchmark")
    require("cyclonedds", "go2", "This benchmark")
    if args.soak is None and args.runs is None:
        require("onnx", "import", "This benchmark")
    options = Options(robot=args.robot, policy=args.policy)
    with reporting(args.json) as report, _busy_core() if args.busy else contextlib.nullcontext():
        result = (_soak if args.soak else _runs if args.runs else _trials)(options, args)
        report(result)
    return 0 if result["ok"] else 1


@contextlib.contextmanager
def _busy_core() -> Iterator[None]:
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as hog:
        try:
            yield
        finally:
            hog.kill()


def _trials(options: Options, args: argparse.Namespace) -> dict[str, Any]:
    from sim2real.bench.safety import wild
    from sim2real.bench.safety.pauses import VICTIMS, scenes_for
    from sim2real.bench.safety.rig import Rig
    from sim2real.bench.safety.trials import run_trial, trials
    from sim2real.robot.profile import Profile

    every, usual = trials(profile := Profile.load(options.robot)), scenes_for(profile)
    chosen = [trial for trial in every if args.only in trial.name]
    kinds = [kind for kind in wild.KINDS if args.only in f"torque {kind}"]
    scenes = {f"pause {name}, {scene.name}": (scene, name) for scene in usual for name in VICTIMS}
    scenes = {name: scene for name, scene in scenes.items() if args.only in name}
    if not chosen and not kinds and not scenes:
        names = ", ".join(trial.name for trial in every)
        raise Refusal(f"No trial's name holds '{args.only}'. Choose from: {names}, pause, torque.")
    times, torque = {}, {}
    if chosen:
        print(
            f"{'trial':<28}{'answer':<7}{'window':>7}{'median':>8}{'worst':>7}{'target':>7} (ms)"
            f"{'landing':>9} (m/s)"
        )
        with Rig(options, args.field_robot) as rig:
            rig.keep_time()
            for trial in chosen:
                phases = (0.02 * repeat / args.repeats for repeat in range(args.repeats))
                responses = [run_trial(rig, trial, phase) for phase in phases]
                times[trial.name] = _summarize(trial, responses)
    pauses = _pauses(options, args, scenes)
    for kind in kinds:
        torque[kind] = round(wild.peak_torque(kind, options, args.field_robot, WILD_SECONDS), 3)
        print(f"torque {kind}: {torque[kind]:.0%} of the limit at most, target {TORQUE_TARGET:.0%}")
    ok = all(row["ok"] for row in (times | pauses).values())
    ok &= max([0, *torque.values()]) <= TORQUE_TARGET
    return {"ok": ok, "trials": times, "pauses": pauses, "torque": torque}


def _pauses(options: Options, args: argparse.Namespace, scenes: dict[str, Any]) -> dict[str, Any]:
    from sim2real.bench.safety.pauses import lowest_heights
    from sim2real.bench.safety.rig import Rig

    rows, rig = {}, None
    with contextlib.ExitStack() as stack:
        for name, (scene, victim) in scenes.items():
            heights: list[float] = []
            while len(heights) < args.pauses:
                if rig is None:
                    rig = stack.enter_context(Rig(options, args.field_robot))
                    rig.keep_time()
                heights += lowest_heights(rig, scene, victim, args.pauses - len(heights))
                if not heights[-1]:  # It may lie on its back.
                    print(f"{name}: {rig.monitor('fault')}")
                    stack.close()
                    rig = None
            up = sum(height > scene.height for height in heights)
            ok = up >= scene.share * args.pauses
            print(
                f"{name:<36}{1000 * scene.seconds:.0f} ms: {up} of {args.pauses} above "
                f"{scene.height:g} m, lowest {min(heights):.3f} m{'' if ok else ' MISSED'}",
                flush=True,
            )
            rows[name] = {"ok": ok, "lowest_m": [round(height, 3) for height in heights]}
    return rows


def _runs(options: Options, args: argparse.Namespace) -> dict[str, Any]:
    from sim2real.bench.safety.restarts import runs

    statuses = []
    for status, said in runs(options, args.runs, args.course):
        statuses.append(status)
        print(
            f"Run {len(statuses)} exited {status}.{' It said: ' + said if status else ''}",
            flush=True,
        )
    return {"ok": not any(statuses), "statuses": statuses}


def _summarize(trial: Any, responses: list[Any]) -> dict[str, Any]:
    from sim2real.bench.safety.trials import LANDING_TARGET

    times = [1000 * response.seconds for response in responses]
    stayed = all(response.stayed_safe for response in responses)
    said = sorted({response.said.partition(":")[0] for response in responses})
    ok, answer = stayed and max(times) <= 1000 * trial.target, trial.answer.name.lower()
    landing = max(response.landing for response in responses)
    ok &= answer == "stop" or landing < LANDING_TARGET
    print(
        f"{trial.name:<28}{answer:<7}{1000 * trial.window:>7.0f}{statistics.median(times):>8.1f}"
        f"{max(times):>7.1f}{1000 * trial.target:>7.0f}{landing:>14.2f} {'' if ok else 'MISSED '}"
        f"{'' if stayed else 'and the robot did not stay damped '}{', '.join(said)}",
        flush=True,
    )
    return {
        "ok": ok,
        "answer": answer,
        "window_ms": 1000 * trial.window,
        "target_ms": 1000 * trial.target,
        "times_ms": [round(time, 1) if math.isfinite(time) else None for time in times],
        "landing_m_s": round(landing, 3),
        "stayed_safe": stayed,
        "monitor_said": said,
    }


def _soak(options: Options, args: argparse.Namespace) -> dict[str, Any]:
    from sim2real.bench.safety.rig import Rig
    from sim2real.bench.safety.soak import soak

    print(f"Walking for {args.soak:g} minutes.", flush=True)
    with Rig(options, args.field_robot) as rig:
        rig.keep_time()
        result = soak(rig, 60 * args.soak, lambda text: print(text, flush=True))
    nodes = result["nodes"]
    print(f"{len(result['faults'])} faults in {result['seconds'] / 60:.1f} minutes.")
    print(f"The monitor rode out {result['gaps_ridden_out']} gaps.")
    if lengths := [stall["ms"] for stall in result["stalls"]]:
        print(
            f"A core stalled {len(lengths)} times, for up to {max(lengths)} ms. "
            f"{result['faults_in_stalls']} of the faults came with a stall."
        )
        if result["stolen_seconds"]:
            print(f"A hypervisor took the cores away for {result['stolen_seconds']:g} s in all.")
        if not result["witness_real_time"]:
            print("The witness got no real-time priority, so our own load may have stalled it.")
    else:
        print("No core stalled.")
    print(f"{'process':<18}{'start MB':>9}{'end MB':>8}{'CPU %':>7}")
    for name, use in nodes.items():
        print(f"{name:<18}{use['start_mb']:>9.1f}{use['end_mb']:>8.1f}{use['cpu_percent']:>7.1f}")
    flat = all(use["end_mb"] - use["start_mb"] <= GROWTH_TARGET for use in nodes.values())
    return {"ok": flat and not result["faults"], **result}
