"""Judging a space by seed rows that it was not fitted to."""

import math
from collections.abc import Iterator

import numpy as np

from cercano.fitting.training import TrainingSet
from cercano.support.arrays import Floats, Indices, Vectors
from cercano.support.jit import kernel

_JUDGED_ROWS = 1000
_SOFTNESS = 0.7


def splits(training: TrainingSet, folds: int) -> Iterator[tuple[TrainingSet, TrainingSet]]:
    """The rest and the held-out rows of each fold, until about a thousand have been held out.

    Each fold takes evenly from each class. A class's only row is never held out.
    """
    rows, sizes = training.shuffled_rows(), np.bincount(training.codes)
    if np.count_nonzero(sizes > 1) < 2:
        return
    rows = rows[sizes[training.codes[rows]] > 1]
    rows = rows[np.argsort(training.codes[rows], kind="stable")]
    folds = max(folds, len(rows) // _JUDGED_ROWS)
    for fold in range(min(folds, len(rows), math.ceil(folds * _JUDGED_ROWS / len(rows)))):
        held = rows[fold::folds]
        yield training[np.delete(np.arange(len(training.raw)), held)], training[held]


def soft_hits(margins: Floats) -> Floats:
    """Hits and misses, with near ones counted in part, which steadies a small seed's verdict.

    Margins count relative to their own spread, so a space gains nothing by merely inflating them.
    """
    spread = _SOFTNESS * np.sqrt(np.mean(np.square(margins)))
    return (1 + np.tanh(margins / (spread or 1))) / 2


def class_margins(base: Vectors, codes: Indices, queries: Vectors, truth: Indices) -> Floats:
    """From -1 to 1, how much nearer each query is to its own class than to any other.

    The distance to a class is the mean of those to its two nearest rows, or to its only one.
    """
    lengths, margins = np.einsum("ij,ij->i", base, base), np.empty(len(queries))
    for start in range(0, len(queries), 256):
        block = slice(start, start + 256)
        _margins(
            queries[block], lengths, queries[block] @ base.T, codes, truth[block], margins[block]
        )
    return margins


@kernel
def _margins(
    queries: Vectors, lengths: Floats, dots: Floats, codes: Indices, truth: Indices, out: Floats
) -> None:
    classes = codes.max() + 1
    for row in range(len(queries)):
        first, second = np.full(classes, np.inf), np.full(classes, np.inf)
        own_length = np.sum(queries[row] ** 2)
        for other, code in enumerate(codes):
            square = max(own_length + lengths[other] - 2 * dots[row, other], 1e-12)
            if square < second[code]:
                first[code], second[code] = min(first[code], square), max(first[code], square)
        distances = np.sqrt(first) + np.sqrt(np.where(second < np.inf, second, first))
        own, distances[truth[row]] = distances[truth[row]], np.inf
        out[row] = (distances.min() - own) / (distances.min() + own)
