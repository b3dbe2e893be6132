"""Keeping a stuck sensor from being taken for a crowd."""

from typing import NamedTuple

import numpy as np

from cercano.support.arrays import Indices, Mask, Vectors
from cercano.support.jit import kernel, summing_kernel

_RECENT, _STUCK = 6, 6
_NEAR = 0.02  # class radii
_NOWHERE = 1e15  # beyond any vector


class Repeats(NamedTuple):
    """The last few samples, and after them the last few that were seen to repeat."""

    vectors: Vectors
    turns: Indices  # of each of the two rings

    @classmethod
    def none(cls, width: int) -> "Repeats":
        return cls(np.full((_RECENT + _STUCK, width), _NOWHERE, np.float32), np.zeros(2, np.int64))


@kernel
def unrepeated(repeats: Repeats, vectors: Vectors, radius: float) -> Mask:
    """Mark the rows that are not all but equal to a remembered one, and remember them."""
    fresh = np.ones(len(vectors), np.bool_)
    for row in range(len(vectors)):
        for slot in range(_RECENT + _STUCK - 1, -1, -1):
            if _square(vectors[row], repeats.vectors[slot]) <= (_NEAR * radius) ** 2:
                fresh[row] = False
                if slot < _RECENT:
                    _remember(repeats, _RECENT + repeats.turns[1] % _STUCK, repeats.vectors[slot])
                    repeats.turns[1] += 1
                break
        if fresh[row]:
            _remember(repeats, repeats.turns[0] % _RECENT, vectors[row])
            repeats.turns[0] += 1
    return fresh


@kernel
def _remember(repeats: Repeats, slot: int, vector: Vectors) -> None:
    for at in range(len(vector)):
        repeats.vectors[slot, at] = vector[at]


@summing_kernel
def _square(one: Vectors, other: Vectors) -> np.float32:
    total = np.float32(0)
    for at in range(len(one)):
        total += (one[at] - other[at]) ** 2
    return total
