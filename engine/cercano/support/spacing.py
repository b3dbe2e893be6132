"""Keeping a fixed number of points from a history: many recent ones, and ever fewer old ones."""

from collections.abc import Sequence

import numpy as np

from cercano.support.arrays import Indices


def most_redundant(moments: Sequence[int] | Indices) -> int:
    """The place of the moment whose loss leaves the least gap for its age; never an end.

    >>> most_redundant([0, 900, 905, 990, 999, 1000])
    2
    """
    ages = moments[-1] + 1 - np.asarray(moments)
    return 1 + int((ages[:-2] / np.maximum(1, ages[2:])).argmin())
