"""A live view in the browser: of a running graph, a recording or a training."""
