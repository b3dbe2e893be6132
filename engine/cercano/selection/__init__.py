"""Choosing a subset of the features, with labels or without."""
