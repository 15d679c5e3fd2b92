# Bitcraze Crazyflie 2.1 Brushless. Units are SI. docs/crazyflie.md describes these keys.
format: 1
name: crazyflie
urdf: crazyflie.urdf
state_rate: 100  # the fastest that its firmware logs

# Thrust, torque, lag and drag are crazyflow's fit; the rate loop is the firmware's default.
rotors:
  places: [[0.03536, -0.03536], [-0.03536, -0.03536], [-0.03536, 0.03536], [0.03536, 0.03536]]
  spins: [1, -1, 1, -1]
  thrust: 0.2
  voltage: 3.12
  curve: 0.55
  compensated: true
  torque: 0.006
  lag: 0.06
  drag: [0.0216, 0.0216, 0.0248]
  battery: {empty: 3.4, full: 4.2, sag: 0.6, seconds: 600}  # our estimate
  rate_loop:
    kp: [0.0874, 0.0874, 0.1049]
    ki: [0.1749, 0.1749, 0.0146]
    kd: [0.0011, 0.0011, 0]

flight:
  thrust: [0.125, 0.73]  # what cflib's setpoints can ask for
  rates: [5, 5, 1.5]
  tilt_degrees: 55
  speed: 4
  fence: [[-2.5, 2.5], [-1.5, 1.5], [0, 2]]  # the benchmark's room: measure your own

hazards:
  state_timeout: 0.1
  tilt_degrees: 100  # It has crashed, and the motors are cut.
  sit_timeout: 10

# The benchmark's field robots: ±5 g, and the link's delay.
field:
  link_mass: [0.885, 1.115]
  strength: [0.9, 1.05]
  delay: [0.01, 0.03]
  dropout: [0, 0.05]
  com_shift: [-0.001, 0.001]
  rotor_lag: [0.8, 1.2]
  drag: [0.7, 1.3]
  charge: [0.4, 1]
  gyro_bias: [-0.01, 0.01]
  accelerometer_bias: [-0.1, 0.1]
  noise: {gyro: 0.02, accelerometer: 0.3, attitude: 0.005, position: 0.001}
