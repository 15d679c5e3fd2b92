# go2_flat with one term of each sort from the file beside this one:
#   sim2real train examples/own_terms/heading.yaml --trust --out runs/heading
format: 1
extends: go2_flat
terms: heading.py

commands:
  heading: {gain: 0.5}
rewards:
  power: -0.002
terminations:
  spinning: {rate: 6}
events:
  wear: {every: [4, 8], share: 0.02}
critic: [base_velocity, base_rotation, mean_error, base_height, foot_heights, load, heading_error]
