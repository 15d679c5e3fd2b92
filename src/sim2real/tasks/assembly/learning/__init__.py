"""Learning to assemble, on a model of the arm and the contact that is quick to step."""
