"""Nearest-neighbour search on FAISS. Distances are plain Euclidean ones, never their squares."""

from cercano.search.index import Index
from cercano.search.oneshot import nearest, nearest_others, without_own

__all__ = ["Index", "nearest", "nearest_others", "without_own"]
