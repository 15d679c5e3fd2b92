# An Xbox One or Series pad over Bluetooth, under joy_node.
format: 2
axis_count: 8
button_count: [15, 17]
axes:
  forward: 1  # left stick
  left: 0
  turn: 2  # right stick
buttons:
  enable: 6  # LB
  stand: 0  # A
  start: 11  # Menu
  sit: 3  # X
  next_policy: 4  # Y
  estop: 1  # B
