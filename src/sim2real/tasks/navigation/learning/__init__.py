"""Training on a flat stand-in for the walking robot, among points."""
