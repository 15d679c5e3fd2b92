# A profile of format 1, as small as one can be. Every later release must still read it.
format: 1
name: hopper
urdf: profile_1.urdf
joints: [hip, knee]
poses: {stand: [0.5, -1.0], rest: {hip: 1.0, knee: -2.0}}
standing: {kp: 20, kd: 0.5}
feet: {links: [foot], radius: 0.02}
actuators: {armature: 0.01, damping: 0.1, dry_friction: {"*": 0.1, knee: 0.2}}
limits: {kp: 50, kd: 2, target_rate: 50, brake_kp: 50, brake_kd: 1, goal: [1, 0, 0], torque: 8}
safe_state: {kd: 1}
fall_height: 0.1
field: {payload: [0, 1]}
