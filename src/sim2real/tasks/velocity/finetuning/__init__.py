"""Fitting a walking policy to one robot, in its twin or from its bags."""
