# Any pad that SDL knows, under game_controller_node.
format: 2
axis_count: 6
button_count: [15, 21]
axes:
  forward: 1  # left stick
  left: 0
  turn: 2  # right stick
buttons:
  enable: 9  # LB, or L1
  stand: 0  # A, or cross
  start: 6  # Start, or Options
  sit: 2  # X, or square
  next_policy: 3  # Y, or triangle
  estop: 1  # B, or circle
