"""An emulated Franka with its tool and part, and the command that drives it."""

import shlex
from typing import Any

from sim2real.errors import Refusal
from sim2real.hardware.emulation import Stage
from sim2real.hardware.fixtures import fixture_of
from sim2real.hardware.franka import fci
from sim2real.hardware.franka.emulator import Emulator
from sim2real.hardware.franka.faults import FrankaInjection
from sim2real.hardware.franka.fit import require_fit
from sim2real.hardware.franka.server import Server
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.engine import find_engine


def emulate(stage: Stage) -> dict[str, Any]:
    args, profile = stage.args, stage.profile
    require_fit(profile)
    injections = [FrankaInjection.parse(text) for text in args.inject or ()]
    deadline = fci.PERIOD if args.deadline is None else args.deadline
    if not fci.PERIOD <= deadline <= 10:
        raise Refusal(f"--deadline is {deadline:g}. Give from {fci.PERIOD:g} to 10 seconds.")
    server = Server("127.0.0.1" if args.address is None else args.address)
    stage.stack.callback(server.close)
    fixture, engine = fixture_of(args, profile), find_engine(args.engine or "pybullet")
    robot = CompliantArm(
        engine, profile, stage.parameters, fixture, period=fci.PERIOD, world=stage.world
    )
    stage.stack.callback(robot.close)
    stage.show_base(robot)
    words = ["sim2real", "run", "--robot", args.robot, "--policy", args.policy]
    words += ["--backend", "franka", "--address", server.address]
    words += ["--namespace", args.namespace] * bool(args.namespace)
    return stage.serve(
        Emulator(robot, server, injections, deadline),
        f"An emulated Franka is on {server.address}. Ctrl-C ends it. In another terminal:\n"
        f"  {shlex.join(words)} --arm --course standard",
    )
