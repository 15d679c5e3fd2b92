format: 2
axis_count: 4
button_count: [6, 8]
axes: {forward: 3, left: 2, turn: 0}
buttons: {enable: 5, stand: 0, start: 1, sit: 2, estop: 3, next_policy: 4}
