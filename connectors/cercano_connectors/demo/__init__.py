"""A drifting stream, and the daemon at work on it."""
