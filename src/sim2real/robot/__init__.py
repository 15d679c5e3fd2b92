"""What a robot is: its profile, description and kinematics, and what passes to and from it."""
