"""Drives franky-sim, and prints what happened. That server binds every interface, so this runs
only in a network namespace that has nothing but loopback.
"""

import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sim2real.hardware.franka.driver import Franka
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits


def trial(profile, server, robot):
    def beside(function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(function, *arguments)
            while not call.done():
                server.run_once()
                if backend:
                    backend.stay()
        return call.result()

    def follow(target, steps):
        """The loop reports after each answer, and the server waits for that."""
        zeros, ones = np.zeros(7), np.ones(7)
        for _ in range(steps):
            backend.write(JointCommand(target, zeros, zeros, ones, ones, 87 * ones))
            server.run_once(realtime=False)
            backend.wait(0.5)
            backend.read()
        return profile.hand.position(np.array(robot.state.q)).tolist()

    def mode():
        return server.robot_servers[0].robot_state.robot_mode.name

    backend, stand = None, profile.keys.poses.stand
    backend = beside(Franka, profile, Limits.of(profile), "127.0.0.1")
    turned = stand + 0.04 * np.eye(7)[0]
    seen = {"mismatch": backend.mismatch().tolist(), "unarmed": follow(turned, 100)}
    beside(backend.engage)
    seen |= {"armed": follow(turned, 1000), "modes": [mode()], "hazards": backend.hazards()}
    deadline = time.monotonic() + 60
    while mode() == "kMove" and time.monotonic() < deadline:  # The driver says nothing.
        server.run_once()
    seen["modes"].append(mode())
    beside(backend.engage)
    seen["modes"].append(mode())
    beside(backend.close)
    seen["modes"].append(mode())
    return seen | {"status": backend.process.returncode}


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network namespace has more than loopback.")
    from franky_sim import SimulationServer
    from franky_sim.mujoco_simulator import MujocoSimulator

    panda = Profile.load("panda")
    text = panda.yaml_text.replace("state_rate: 100", "state_rate: 1000")
    with MujocoSimulator(enable_visualization=False) as simulator:
        arm = simulator.add_robot(initial_q=panda.keys.poses.stand.tolist())
        with SimulationServer(simulator, ["127.0.0.1"]) as serving:
            print(json.dumps(trial(Profile.parse(text, panda.urdf_text, "panda"), serving, arm)))
