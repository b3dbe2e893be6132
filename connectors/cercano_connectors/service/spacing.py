"""Keeping a fixed number of points from a history: many recent ones, and ever fewer old ones."""

from collections.abc import Sequence


def most_redundant(moments: Sequence[int]) -> int:
    """The place of the moment whose loss leaves the least gap for its age; never an end.

    >>> most_redundant([0, 900, 905, 990, 999, 1000])
    2
    """
    now = moments[-1] + 1
    inner = range(1, len(moments) - 1)
    return min(inner, key=lambda at: (now - moments[at - 1]) / max(1, now - moments[at + 1]))
