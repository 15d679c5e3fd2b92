"""Walking to a pose among the obstacles that a depth camera has shown, with no map."""
