"""Making new features out of the given ones."""
