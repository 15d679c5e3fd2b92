"""Training policies on batched MuJoCo."""
