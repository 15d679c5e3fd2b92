"""One vectorized environment, made of named terms, over batch physics."""
