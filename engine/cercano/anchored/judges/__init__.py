"""The judges. Each gives a sample a score for every class, on about the scale of a probability."""
