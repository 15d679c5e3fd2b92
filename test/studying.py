def study(lessons, examples):
    """Learn from so many examples."""
    taken = [0]
    while taken[0] < examples:
        for batch in lessons.study(lambda: taken[0] / examples):
            taken[0] += batch
