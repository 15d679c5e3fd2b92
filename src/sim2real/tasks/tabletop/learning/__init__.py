"""A script, a teacher that is told where the object is, and a student that sees it."""
