# Seat a 5 mm bit in a started M6 socket screw, and tighten it. docs/contact.md describes this task.
extends: panda_insert

# The head, the socket and the pitch are those of ISO 4762.
part:
  diameter: 0.005
  clearance: 0.0001
  face: 0.01
  bore: 0.0033
  depth: 0.002
  error: [0.002, 0.002]
  seconds: 20
  thread: {pitch: 0.001, turns: 3, torque: 3, tolerance: 0.5}

episode: {seconds: 10}
