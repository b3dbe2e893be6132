"""The last samples that the learner looked at, without repeats.

A stuck sensor, or a series that changes slowly, must not be taken for a crowd.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Self

import numpy as np

from cercano.anchored.constants import FEW, MEMORY, NEWCOMERS
from cercano.base.prototypes import Samples
from cercano.search.centres import measure
from cercano.space.features import FAR
from cercano.support.arrays import Indices, Mask, Vectors
from cercano.support.jit import kernel
from cercano.support.stored_arrays import as_tree, from_tree


@dataclass
class Repeats:
    """The last few samples that were new or have been repeated."""

    vectors: Annotated[Vectors, "width slots"]
    turns: Annotated[Indices, "slots"]  # when each was last met
    share: float  # of the recent stream that was repeats

    @classmethod
    def none(cls, width: int, share: float = 0.0) -> Self:
        return cls(np.full((width, FEW), 1000 * FAR, np.float32), np.zeros(FEW, np.int64), share)


class Recent:
    """Rounds learn from these, and once drift is declared they show where it came from."""

    def __init__(self, samples: Samples) -> None:
        width = samples.vectors.shape[1]
        self._limit = NEWCOMERS * min(max(1, 150 // width), 4)  # wide rows swell a stored model
        self._parts, self._rows = deque([samples]), len(samples)
        self.repeats = Repeats.none(width)

    def add(self, samples: Samples, near: float, seen: int) -> Samples:
        """Returns those that were kept: all that are not `near` one of the last few."""
        if not len(samples):
            return samples
        repeats = self.repeats
        fresh = _unrepeated(repeats.vectors, repeats.turns, samples.vectors, near)
        rate = min(1, len(fresh) / min(seen, 4 * MEMORY))
        repeats.share += rate * (1 - np.count_nonzero(fresh) / len(fresh) - repeats.share)
        samples = samples[fresh]
        if len(samples):
            self._parts.append(samples)
            self._rows += len(samples)
        while self._rows - len(self._parts[0]) >= self._limit:
            self._rows -= len(self._parts.popleft())
        return samples

    def samples(self) -> Samples:
        """The oldest first."""
        if len(self._parts) > 1:
            self._hold(Samples.joined(self._parts)[-self._limit :])
        return self._parts[0][-self._limit :]

    def last(self, count: int) -> Vectors:
        parts = list(islice(reversed(self._parts), count))
        return np.concatenate([part.vectors[-count:] for part in parts[::-1]])[-count:]

    def drop(self, dropped: Mask) -> None:
        """Leave no trace of the marked samples."""
        samples, repeats = self.samples(), self.repeats
        for vector in samples.vectors[dropped]:
            repeats.vectors[:, (vector == repeats.vectors.T).all(axis=1)] = 1000 * FAR
        self._hold(samples[~dropped])

    def state(self) -> dict[str, Any]:
        return {"samples": self.samples().state(), "repeats": as_tree(self.repeats)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], like: Samples) -> Self:
        recent = cls(like.like(state["samples"]))
        width = like.vectors.shape[1]
        recent.repeats = from_tree(Repeats, state["repeats"], width=width, slots=FEW)
        return recent

    def _hold(self, samples: Samples) -> None:
        self._parts, self._rows = deque([samples]), len(samples)


@kernel
def _unrepeated(known: Vectors, turns: Indices, vectors: Vectors, near: float) -> Mask:
    """Mark the rows that are not `near` a known one. Each takes the place met longest ago."""
    fresh = np.ones(len(vectors), np.bool_)
    squares, turn = np.empty(len(turns), np.float32), turns.max()
    for row in range(len(vectors)):
        measure(vectors[row], known, squares)
        slot = squares.argmin()
        fresh[row] = squares[slot] > near * near
        if fresh[row]:
            slot = turns.argmin()
            for at in range(vectors.shape[1]):
                known[at, slot] = vectors[row, at]
        turn += 1
        turns[slot] = turn
    return fresh
