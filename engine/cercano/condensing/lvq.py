"""Learning vector quantisation (Kohonen): rows attract or repel the prototypes nearest to them."""

from typing import Literal, get_args

import numpy as np

from cercano.condensing.scan import as_columns, closest, scan
from cercano.support.arrays import Floats, Indices, Vectors
from cercano.support.jit import kernel

Variant = Literal["lvq1", "olvq1", "lvq2.1", "lvq3"]
VARIANTS: tuple[Variant, ...] = get_args(Variant)

EPOCHS = 5
FIRST_RATE = 0.03
TOP_RATE = 0.3  # OLVQ1's rates start here, and never pass it
WINDOW = 0.3
BOTH_RIGHT = 0.1  # LVQ3's share of the rate when the two nearest are of the row's class


def lvq(
    vectors: Vectors, codes: Indices, size: int, variant: Variant, random: np.random.Generator
) -> tuple[Vectors, Indices]:
    """Train `size` prototypes that start as rows drawn from each class by its share."""
    starts = stratified_rows(codes, size, random)
    order = np.concatenate([random.permutation(len(codes)) for _ in range(EPOCHS)])
    columns = as_columns(vectors[starts])
    if variant in ("lvq1", "olvq1"):
        _move_nearest(vectors, codes, order, columns, codes[starts], variant == "olvq1")
    else:
        both_right = BOTH_RIGHT if variant == "lvq3" else 0.0
        _move_pair(vectors, codes, order, columns, codes[starts], both_right)
    return np.ascontiguousarray(columns.T), codes[starts]


def stratified_rows(codes: Indices, size: int, random: np.random.Generator) -> Indices:
    """Random rows, ascending: one of each class first, and the rest by the classes' shares."""
    shuffled = random.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    counts, classes = np.bincount(codes), codes[by_class]
    place_in_class = np.arange(len(codes)) - (np.cumsum(counts) - counts)[classes]
    return np.sort(by_class[np.argsort(place_in_class / counts[classes], kind="stable")[:size]])


@kernel
def _move_nearest(
    vectors: Vectors, codes: Indices, order: Indices, columns: Floats, own: Indices, optimised: bool
) -> None:
    squares = np.empty(len(own), np.float32)
    rates = np.full(len(own), TOP_RATE)
    everyone = np.ones(len(own), np.bool_)
    for step, row in enumerate(order):
        scan(columns, vectors[row], squares)
        nearest = closest(squares, everyone)
        sign = 1.0 if own[nearest] == codes[row] else -1.0
        rate = rates[nearest] if optimised else FIRST_RATE * (1 - step / len(order))
        _pull(columns, nearest, vectors[row], sign * rate)
        rates[nearest] = min(TOP_RATE, rate / (1 + sign * rate))


@kernel
def _move_pair(
    vectors: Vectors,
    codes: Indices,
    order: Indices,
    columns: Floats,
    own: Indices,
    both_right: float,
) -> None:
    squares = np.empty(len(own), np.float32)
    allowed = np.ones(len(own), np.bool_)
    edge = ((1 - WINDOW) / (1 + WINDOW)) ** 2
    for step, row in enumerate(order if len(own) > 1 else order[:0]):
        scan(columns, vectors[row], squares)
        first = closest(squares, allowed)
        allowed[first] = False
        second = closest(squares, allowed)
        allowed[first] = True
        rate = FIRST_RATE * (1 - step / len(order))
        right = (own[first] == codes[row]) + (own[second] == codes[row])
        for prototype in (first, second):
            if right == 2:
                _pull(columns, prototype, vectors[row], both_right * rate)
            elif right == 1 and squares[first] > edge * squares[second]:
                sign = 1.0 if own[prototype] == codes[row] else -1.0
                _pull(columns, prototype, vectors[row], sign * rate)


@kernel
def _pull(columns: Floats, prototype: int, point: Vectors, rate: float) -> None:
    for feature in range(len(point)):
        columns[feature, prototype] += rate * (point[feature] - columns[feature, prototype])
