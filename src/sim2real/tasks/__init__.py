"""One folder for each task: its command, its scene, its terms of training and its score."""
