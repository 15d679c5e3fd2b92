# go2_navigate without depth randomization, to see what that is worth: docs/results.md.
extends: go2_navigate
policy:
  depth_rays: {field_of_view: 87}
camera: {widest: 87, blind: 0, holes: 0, lost: 0, noise: 0, swell: 0, twist_degrees: 0, drift: 0, ghosts: 0}
