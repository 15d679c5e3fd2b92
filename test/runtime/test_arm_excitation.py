from contextlib import closing

import numpy as np

from sim2real.policy.phase import Phase
from sim2real.runtime.excitation import excitation_for
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import TUNING, field
from sim2real.sim.simulated_robot import SimulatedRobot


def test_an_arm_shakes_every_joint_clear_of_its_table_and_ends_at_rest(so101):
    limits = Limits.of(so101)
    shake = excitation_for(so101, limits.power)
    monitor, swept, bounded = Monitor(so101, guard_for(so101, limits), shake.period), [], set()
    robot = SimulatedRobot(find_engine("mujoco"), so101, field(so101, 0, TUNING))
    with closing(robot):
        while not shake.finished:
            for _ in range(round(shake.period / so101.state_period)):
                reading, now = robot.step(), robot.stamp / 1e9
                monitor.observe(reading, now)
            command = shake.step(reading.joint_positions, reading.joint_velocities)
            monitor.receive(command, reading.stamp, now, shake.phase is Phase.PASSIVE)
            robot.write(monitor.answer())
            if not shake.armed:
                monitor.arm(now)
                shake.set_armed(True)
                shake.stand()
                shake.start()
            if shake.phase is Phase.RUNNING:
                swept.append(robot.joint_positions)
                bounded.add(
                    (monitor.limiter.clamps["workspace"], monitor.limiter.clamps["position"])
                )
            if len(swept) == 400:  # one sweep
                shake.sit()
    assert monitor.fault is None
    assert np.ptp(swept, axis=0).min() > 0.1
    assert so101.hand.position(np.array(swept))[:, 2].min() > 0.04
    assert len(bounded) == 1  # No wall or stop was met during the sweep.
    assert np.abs(robot.joint_positions - so101.keys.poses.rest).max() < 0.08
