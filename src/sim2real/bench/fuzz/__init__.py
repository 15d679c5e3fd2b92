"""Feed the safety monitor generated states and commands, and judge every answer.

It exits 1 if one answer broke a promise of docs/safety.md.
"""

import argparse

from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--robot", default="go2", help="a shipped robot's name, or the path of a profile")
    add("--cases", type=int, default=100_000, help="how many states (default: 100000)")
    add("--seed", type=int, default=0, help="of the generator (default: 0)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.cases < 1:
        raise Refusal(f"--cases is {args.cases}. Ask for at least one.")
    if args.seed < 0:
        raise Refusal(f"--seed is {args.seed}. Choose 0 or more.")
    from rich.console import Console
    from rich.progress import Progress

    from sim2real.bench.fuzz.cases import fuzz
    from sim2real.bench.fuzz.flight import fuzz_flights
    from sim2real.robot.profile import Profile

    with reporting(args.json) as report:
        profile = Profile.load(args.robot)
        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Fuzzing", total=args.cases)
            play = fuzz_flights if profile.rotors else fuzz
            tally = play(profile, args.cases, args.seed, lambda n: bar.update(task, completed=n))
        print(f"{tally.cases:,} cases, {tally.armed / tally.cases:.1%} of them answered armed")
        if tally.flights:
            print(f"They are of {tally.flights} flights, and violations count those.")
        elif not profile.fixed_base:
            print(f"{tally.recovering / tally.cases:.1%} were answered during a recovery")
        counts = {"poisons": tally.poisons, "clamps": tally.clamps, "violations": tally.violations}
        for title, counter in counts.items():
            listed = ", ".join(f"{name} {count:,}" for name, count in sorted(counter.items()))
            print(f"{title}: {listed or 'none'}")
        if tally.first_violation:
            print(f"The first violation: {tally.first_violation}")
        report({"ok": not tally.violations, **vars(tally)})
    return 1 if tally.violations else 0
