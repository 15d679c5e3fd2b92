# An Xbox pad on a cable (Linux's xpad driver), under joy_node.
format: 2
axis_count: 8
button_count: [11, 12]
axes:
  forward: 1  # left stick
  left: 0
  turn: 3  # right stick
buttons:
  enable: 4  # LB
  stand: 0  # A
  start: 7  # Start, or Menu
  sit: 2  # X
  next_policy: 3  # Y
  estop: 1  # B
