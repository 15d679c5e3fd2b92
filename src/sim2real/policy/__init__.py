"""Running a policy: its contract, its observations, and standing up and sitting down around it."""
