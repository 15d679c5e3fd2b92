"""The time of a policy step with its image, from a message's bytes, and of a rendered frame."""

import argparse
import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal

if TYPE_CHECKING:
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile

TARGET = 10.0  # ms
WIDTH, HEIGHT = 640, 480
WARM_UP = 5
Times = dict[str, float]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="so101_pick_place", help="one with a camera (default: %(default)s)")
    add("--robot", metavar="R", help="a profile, by name or path (default: the contract's robot)")
    add("--steps", type=whole(10, 100_000), default=1000, help="to time (default: %(default)s)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.policy.runner import Policy
        from sim2real.sim.renderer import RENDERERS

        policy = Policy.load(args.policy)
        if policy.contract.camera is None:
            raise Refusal(f"{policy.source} has no camera. Give one that has, such as so101_reach.")
        profile = profile_for(policy, args.robot)
        policy.contract.require_fit(profile, policy.source)
        print(f"{'Wall time, ms':44}{'p50':>8}{'p99':>8}{'CPU':>8}")
        steps, frames = {}, {}
        for encoding, depth in (("bgr8", 3), ("yuv422_yuy2", 2)):
            steps[encoding] = _time_steps(policy, encoding, depth, args.steps)
            _show(f"step from a {WIDTH} × {HEIGHT} {encoding} message", steps[encoding])
        for engine in RENDERERS:
            try:
                size, frames[engine] = _time_frames(policy, profile, engine, args.steps // 5)
                _show(f"{size} frame in {engine}, unseen look", frames[engine])
            except Refusal as refusal:
                print(f"No frames in {engine}: {refusal}")
        met = steps["bgr8"]["p99_ms"] <= TARGET
        print(
            f"The target of {TARGET:g} ms for a bgr8 step at p99 is {'met' if met else 'missed'}."
        )
        report({**steps["bgr8"], "target_ms": TARGET, "ok": met, "steps": steps, "frames": frames})
    return 0


def _time_steps(policy: "Policy", encoding: str, depth: int, count: int) -> Times:
    import numpy as np

    from sim2real.policy.camera import decode
    from sim2real.robot.state import Image, RobotState

    # Many frames in turn, since a new message is not in the processor's cache either.
    messages = [np.random.default_rng(n).bytes(WIDTH * HEIGHT * depth) for n in range(64)]
    pose = policy.default_pose
    policy.reset()

    def step(n: int) -> None:
        pixels = decode(encoding, WIDTH, HEIGHT, WIDTH * depth, messages[n % len(messages)])
        policy.act(RobotState(pose, np.zeros_like(pose), image=Image(n, pixels)))

    return _time(step, count)


def _time_frames(
    policy: "Policy", profile: "Profile", engine: str, count: int
) -> tuple[str, Times]:
    import numpy as np

    from sim2real.sim import tabletop
    from sim2real.sim.looks import unseen_look
    from sim2real.sim.parameters import TUNING
    from sim2real.sim.renderer import find_renderer

    layout, stand = tabletop.layout(policy.contract.goal.kind, 0, TUNING), profile.keys.poses.stand
    poses = stand + np.random.default_rng(0).uniform(-0.2, 0.2, (count + WARM_UP, len(stand)))
    with contextlib.closing(find_renderer(engine)(profile, layout.kind)) as renderer:
        renderer.show(unseen_look(0, TUNING))
        times = _time(lambda n: renderer.render(poses[n], layout.position), count)
    return f"{renderer.width} × {renderer.height}", times


def _time(work: Callable[[int], Any], count: int) -> Times:
    import numpy as np

    samples = []
    for n in range(WARM_UP + count):
        wall, cpu = time.perf_counter(), time.process_time()
        work(n)
        samples.append((time.perf_counter() - wall, time.process_time() - cpu))
    walls, cpus = 1000 * np.transpose(samples[WARM_UP:])
    p50, p99 = np.percentile(walls, (50, 99)).tolist()
    return {"p50_ms": p50, "p99_ms": p99, "cpu_ms": float(cpus.mean())}


def _show(name: str, times: Times) -> None:
    print(f"{name:44}" + "".join(f"{value:8.2f}" for value in times.values()), flush=True)
