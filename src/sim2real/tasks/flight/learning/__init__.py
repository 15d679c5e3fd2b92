"""Training a multirotor, as a rigid body in numpy."""
