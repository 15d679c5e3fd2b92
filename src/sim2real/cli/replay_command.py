"""Run a policy, the estimator and the safety monitor on a recording, offline.

With the policy that ran, it exits with 1 unless the recorded commands come out again. Nothing is
published, so no robot moves. docs/logs.md has more.
"""

import argparse
from typing import TYPE_CHECKING, Any

from sim2real.cli.log_arguments import add_recording, open_recording, print_notes
from sim2real.commandline.output import reporting
from sim2real.errors import Refusal

if TYPE_CHECKING:
    from sim2real.bags.source import Source
    from sim2real.evaluate.replay import Agreement, Replayed
    from sim2real.policy.runner import Policy

MOST_FAULTS = 10  # that are printed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument(
        "--policy",
        action="append",
        default=[],
        help="an ONNX file or a shipped name (default: the bag's own)",
    )


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bags.lerobot.source import DatasetSource
        from sim2real.evaluate.provenance import loaded_in
        from sim2real.evaluate.replay import replay
        from sim2real.policy.runner import Policy

        source = open_recording(args)
        if isinstance(source, DatasetSource):
            raise Refusal(
                f"{args.bag} is a dataset, which has too few states for the monitor. To try a "
                f"policy on it, run: sim2real check POLICY --against {args.bag}"
            )
        if source.profile.rotors or source.profile.compliance:
            what = "A flight" if source.profile.rotors else "Work by feel"
            raise Refusal(f"{what} cannot be replayed. See it with: sim2real report {args.bag}")
        policies = _policies(source, [Policy.load(name) for name in args.policy])
        result = replay(source, *policies) if policies else replay(source, None)
        if not result.estimates and not result.steps:
            raise Refusal(
                f"{args.bag} has no usable IMU, which the estimator and the monitor need. "
                "Name its topic with --topic imu=TOPIC, or see the joints with: sim2real report"
            )
        print(f"Replayed {result.seconds:.1f} s of {args.bag}.")
        print_notes(source)
        names = [each.name for each in loaded_in(source.provenance)]
        turns = [{"time": time, "policy": names[i]} for time, i in result.turns if names[i]]
        if turns:
            print(f"Policies   {', '.join(names)}, with {len(turns) - 1} switches.")
        _show(result, bool(policies))
        report(
            {
                "ok": result.reproduced,
                "max_error": max(result.policy.largest, result.monitor.largest),
                "seconds": result.seconds,
                "steps": result.steps,
                "policy": _figures(result.policy),
                "turns": turns,
                "monitor": _figures(result.monitor),
                "estimator": _figures(result.estimator),
                "late_states": result.late_states,
                "clamps": result.clamps,
                "faults": [{"time": time, "fault": fault} for time, fault in result.faults],
                "warnings": source.warnings,
                "lost": source.lost,
            }
        )
    return int(result.reproduced is False)


def _policies(source: "Source", given: list["Policy"]) -> list["Policy"]:
    """Those of the run, or else one that it did not have."""
    from sim2real.bags.bag_source import BagSource
    from sim2real.evaluate.provenance import index_in, loaded_in, recorded_policy

    about = source.provenance
    foreign = [policy for policy in given if index_in(about, policy.sha256) is None]
    if foreign and len(given) > 1:
        raise Refusal(f"{foreign[0].source} did not run in {source.path}. Replay it alone.")
    if foreign or not isinstance(source, BagSource):
        return foreign
    policies = []
    for index, loaded in enumerate(loaded_in(about)):
        if not (policy := recorded_policy(source.bag, index, given)):
            raise Refusal(
                f"{source.path} does not hold the policy {loaded.name or 'that ran'}. "
                f"Give it with --policy: its SHA-256 begins with {loaded.sha256[:12]}."
            )
        policies.append(policy)
    return policies


def _figures(agreement: "Agreement") -> dict[str, Any]:
    return {"compared": agreement.compared, "max_error": agreement.largest, "rms": agreement.rms}


def _show(result: "Replayed", has_policy: bool) -> None:
    policy, monitor, estimator = result.policy, result.monitor, result.estimator
    if result.original:
        print(f"Policy     {policy.compared} steps, within {policy.largest:.1e} of the bag's.")
        if skipped := result.steps - policy.compared:
            print(f"           {skipped} were skipped: a recovery, or their past is lost.")
    elif has_policy:
        against = f"; its furthest target is {policy.rms:.3f} rad RMS from the recorded one"
        print(f"Policy     {result.steps} steps, open loop{against if policy.compared else ''}.")
    else:
        print("Policy     none given, so the monitor got the recorded commands.")
    against = f", velocity within {estimator.largest:.1e} m/s of the bag's"
    print(f"Estimator  {result.estimates} states{against if estimator.compared else ''}.")
    if monitor.compared:
        print(f"Monitor    {monitor.compared} answers, within {monitor.largest:.1e} of the bag's.")
    if result.late_states:
        print(f"           {result.late_states} had to be given before a late command came.")
    clamps = ", ".join(f"{kind} {count}" for kind, count in result.clamps.items() if count)
    if result.armed_states:
        print(f"Clamps     {clamps or 'none'}, in {result.armed_states} armed states.")
    else:
        print(f"Clamps     none: it was never armed. {result.obstacle}")
    for time, fault in result.faults[:MOST_FAULTS]:
        print(f"Fault      at {time:.2f} s, {fault}")
    if len(result.faults) > MOST_FAULTS:
        print(f"           and {len(result.faults) - MOST_FAULTS} more.")
    if result.reproduced:
        print("The recorded commands are reproduced.")
    elif result.reproduced is False:
        first = min(t for t in (policy.first_miss, monitor.first_miss) if t is not None)
        print(
            f"The commands differ from {first:.2f} s on. The bag lacks messages, or the profile, "
            "the limits or sim2real's version are not those that ran."
        )
    elif result.original:
        print("No step could be compared. Start recording before the policy starts.")
