# Walk slowly, and put the feet down softly.
format: 1
extends: go2_flat
task: creep
method: ppo
minutes: 2

policy:
  observation:
    - {term: angular_velocity, scale: 0.25}
    - {term: projected_gravity}
    - {term: goal}
    - {term: goal_speed}
    - {term: joint_offset}
    - {term: joint_velocity, scale: 0.05}
    - {term: last_action}
    - {term: gait_clock}

gait: {lift: 0.15}
goals: {limit: [0.4, 0.2, 0.5]}
rewards:
  stamping: {weight: -1, share: 0.7}
ppo: {robots: 128}
