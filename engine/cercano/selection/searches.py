"""Ways to look for the best subset of features under any criterion.

A search returns one subset for each of the `sizes`. Of equal scores the earlier feature wins.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from cercano.selection.criteria import Criterion
from cercano.support.arrays import Indices

Subsets = dict[int, Indices]  # by size
MOST_TO_SHRINK = (
    1000  # features; from all of them downwards, the work grows with their cube or more
)
_NONE: Indices = np.empty(0, np.int64)


class _Walk:
    """A subset that grows and shrinks greedily, and remembers the best one of each size."""

    def __init__(self, criterion: Criterion, subset: Indices = _NONE) -> None:
        self._criterion = criterion
        self.subset = subset
        self._best = {len(subset): (-math.inf, subset)}

    def grow(self) -> None:
        others = np.setdiff1d(np.arange(self._criterion.width), self.subset)
        scores = self._criterion.adding(self.subset, others)
        self._move(np.sort(np.append(self.subset, others[scores.argmax()])), scores.max())

    def shrink(self, only_to_gain: bool = False) -> bool:
        """Drop the least useful feature; if `only_to_gain`, only for the best of its size yet."""
        scores = self._criterion.removing(self.subset)
        worst = len(scores) - 1 - int(scores[::-1].argmax())
        subset = np.delete(self.subset, worst)
        if only_to_gain and not self._is_record(subset, scores[worst]):
            return False
        self._move(subset, scores[worst])
        return True

    def best(self, sizes: range) -> Subsets:
        return {size: self._best[size][1] for size in sizes}

    def _is_record(self, subset: Indices, score: float) -> bool:
        if len(subset) not in self._best:
            return True
        record, holder = self._best[len(subset)]
        # Rounding may score one subset differently on two ways to it: that is no gain.
        return score > record and not np.array_equal(subset, holder)

    def _move(self, subset: Indices, score: float) -> None:
        self.subset = subset
        if self._is_record(subset, score):
            self._best[len(subset)] = score, subset


def best_individual(criterion: Criterion, sizes: range) -> Subsets:
    """The features that score best alone."""
    ranking = np.argsort(-criterion.adding(_NONE, np.arange(criterion.width)), kind="stable")
    return {size: np.sort(ranking[:size]) for size in sizes}


def forward(criterion: Criterion, sizes: range) -> Subsets:
    walk = _Walk(criterion)
    while len(walk.subset) < sizes[-1]:
        walk.grow()
    return walk.best(sizes)


def backward(criterion: Criterion, sizes: range) -> Subsets:
    walk = _Walk(criterion, _everything(criterion))
    while len(walk.subset) > sizes[0]:
        walk.shrink()
    return walk.best(sizes)


def plus_take(criterion: Criterion, sizes: range, plus: int = 2, take: int = 1) -> Subsets:
    """Add `plus` features and drop `take`, in turn; from the full set if `take` is the larger."""
    if plus == take:
        raise ValueError("plus-l-take-r needs l and r to differ")
    rising, width = plus > take, criterion.width
    walk = _Walk(criterion, _NONE if rising else _everything(criterion))
    moves = [True] * plus + [False] * take
    for _ in range(0, sizes[-1] if rising else width - sizes[0], abs(plus - take)):
        for adding in moves if rising else moves[::-1]:
            if adding and len(walk.subset) < width:
                walk.grow()
            elif not adding and len(walk.subset) > 1:
                walk.shrink()
    return walk.best(sizes)


def floating(criterion: Criterion, sizes: range) -> Subsets:
    """Forward, but after each step back for as long as that beats the best of the smaller size."""
    walk = _Walk(criterion)
    # One size past the goal, so that the goal's own subset can be bettered from above.
    while len(walk.subset) < min(sizes[-1] + 1, criterion.width):
        walk.grow()
        while len(walk.subset) > 2 and walk.shrink(only_to_gain=True):
            pass
    return walk.best(sizes)


def exhaustive(criterion: Criterion, sizes: range) -> Subsets:
    width = criterion.width
    if sum(math.comb(width, size) for size in sizes) > criterion.affordable:
        raise _too_many("exhaustive search", criterion)
    found = {}
    for size in sizes:
        record = -math.inf
        for start in itertools.combinations(range(width - 1), size - 1):
            ends = np.arange(max(start, default=-1) + 1, width)
            scores = criterion.adding(np.array(start, np.int64), ends)
            if scores.max() > record:
                record, found[size] = scores.max(), np.array([*start, ends[scores.argmax()]])
    return found


def branch_and_bound(criterion: Criterion, sizes: range) -> Subsets:
    """What exhaustive search finds, skipping all subsets of a set that already scores too low."""
    if not criterion.monotone:
        raise ValueError("branch and bound needs a monotone criterion, such as wilks")
    found, scored = {}, 0
    for size in sizes:
        everything, record = _everything(criterion), -math.inf
        pending = [(math.inf, everything, everything)]  # a set's score, the set, what it may drop
        while pending:
            score, subset, droppable = pending.pop()
            if score <= record:
                continue
            if len(subset) == size:
                record, found[size] = score, subset
                continue
            scored += max(len(subset), len(subset) ** 2 // 30)  # large subsets cost more each
            if scored > criterion.affordable:
                raise _too_many("branch and bound", criterion)
            scores = criterion.removing(subset)[np.searchsorted(subset, droppable)]
            # The costliest drops get the largest branches, which are then the likeliest to be cut.
            order = np.argsort(scores, kind="stable")
            droppable, scores = droppable[order], scores[order]
            for place in range(len(droppable) - (len(subset) - size) + 1):
                rest = subset[subset != droppable[place]]
                pending.append((scores[place], rest, droppable[place + 1 :]))
    return found


def _everything(criterion: Criterion) -> Indices:
    if criterion.width > MOST_TO_SHRINK:
        raise ValueError(
            f"a backward search takes {MOST_TO_SHRINK:,} features at most, "
            f"not {criterion.width:,}: use sfs or sffs"
        )
    return np.arange(criterion.width)


def _too_many(search: str, criterion: Criterion) -> ValueError:
    return ValueError(
        f"{search} among {criterion.width} features has too many subsets to score: "
        "set another keep, or use sffs"
    )


SEARCHES: dict[str, Callable[[Criterion, range], Subsets]] = {
    "best-individual": best_individual,
    "sfs": forward,
    "sbs": backward,
    "sffs": floating,
    "plus-2-take-1": plus_take,
    "exhaustive": exhaustive,
    "branch-and-bound": branch_and_bound,
}
