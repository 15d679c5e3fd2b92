# A DualShock 4 or DualSense (Linux's hid-sony or hid-playstation driver), under joy_node.
format: 2
axis_count: 8
button_count: 13
axes:
  forward: 1  # left stick
  left: 0
  turn: 3  # right stick
buttons:
  enable: 4  # L1
  stand: 0  # cross
  start: 9  # Options
  sit: 3  # square
  next_policy: 2  # triangle
  estop: 1  # circle
