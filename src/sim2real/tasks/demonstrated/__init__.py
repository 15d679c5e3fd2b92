"""Whatever an arm was shown by hand: a task that no simulator here can lay out or score."""
