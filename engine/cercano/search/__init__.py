"""Nearest-neighbour search. Distances are plain Euclidean ones, never their squares.

`Index`, on FAISS, serves a base that lasts and changes; `nearest` serves a table searched once.
"""

from cercano.search.bulk import nearest, nearest_others, without_own
from cercano.search.index import Index

__all__ = ["Index", "nearest", "nearest_others", "without_own"]
