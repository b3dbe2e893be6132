"""The cells of an inverted file, and which of them a query must look into.

FAISS would find the nearest cells with BLAS, whose rounding depends on the size of the batch.
These loops give each query the same cells whatever comes with it.
"""

import numpy as np

from cercano.support.arrays import Floats, Indices, Vectors
from cercano.support.jit import kernel

_TRAINING_ROWS_PER_CELL = 12
_TRAINING_ROUNDS = 3
_TINY = 1e-30  # stands in for a distance of zero in a ratio


def train_centres(vectors: Vectors, cells: int) -> Vectors:
    """Centres for the cells, from a few rounds of k-means on a sample."""
    sample = vectors[spread_rows(len(vectors), cells * _TRAINING_ROWS_PER_CELL)]
    return k_means(sample, spread_rows(len(sample), cells), _TRAINING_ROUNDS)


def k_means(vectors: Vectors, starts: Indices, rounds: int) -> Vectors:
    """Lloyd's rounds, from the rows `starts`. Centres are columns: (features, centres)."""
    centres = np.ascontiguousarray(vectors[starts].T)
    for _ in range(rounds):
        _recentre(centres, vectors, home_cells(vectors, centres))
    return centres


def spread_rows(rows: int, count: int) -> Indices:
    """Up to `count` different rows, scattered, and the same ones every time."""
    return np.random.default_rng(rows).choice(rows, min(rows, count), replace=False)


@kernel
def _recentre(centres: Vectors, vectors: Vectors, cells: Indices) -> None:
    """Move each centre to the mean of the vectors in its cell, if there are any."""
    members = np.zeros(centres.shape[1], np.int64)
    for row, cell in enumerate(cells):
        members[cell] += 1
        for feature in range(vectors.shape[1]):
            step = vectors[row, feature] - centres[feature, cell]
            centres[feature, cell] += step / members[cell]


@kernel
def measure(query: Vectors, centres: Vectors, squares: Floats) -> None:
    """Fill `squares` with the squared distances to the centres. The inner loops become SIMD."""
    features, cells = centres.shape
    for cell in range(cells):
        squares[cell] = 0
    in_fours = features - features % 4
    for at in range(0, in_fours, 4):
        q0, q1, q2, q3 = query[at], query[at + 1], query[at + 2], query[at + 3]
        c0, c1, c2, c3 = centres[at], centres[at + 1], centres[at + 2], centres[at + 3]
        for cell in range(cells):
            d0, d1, d2, d3 = q0 - c0[cell], q1 - c1[cell], q2 - c2[cell], q3 - c3[cell]
            squares[cell] += (d0 * d0 + d1 * d1) + (d2 * d2 + d3 * d3)
    for at in range(in_fours, features):
        q0, c0 = query[at], centres[at]
        for cell in range(cells):
            d0 = q0 - c0[cell]
            squares[cell] += d0 * d0


@kernel
def _least(squares: Floats) -> float:
    # Floats that are not negative sort as their bits do, and a minimum of integers becomes SIMD.
    bits = squares.view(np.int32)
    least = bits[0]
    for cell in range(len(bits)):
        least = min(least, bits[cell])
    return float(np.int32(least).view(np.float32))


@kernel
def home_cells(vectors: Vectors, centres: Vectors) -> Indices:
    """The cell with the nearest centre, for each vector."""
    homes = np.zeros(len(vectors), np.int64)
    squares = np.empty(centres.shape[1], np.float32)
    for row in range(len(vectors)):
        measure(vectors[row], centres, squares)
        least = _least(squares)
        while squares[homes[row]] > least:
            homes[row] += 1
    return homes


@kernel
def cells_within(queries: Vectors, centres: Vectors, reach: float, most: int) -> Indices:
    """For each query the cells up to `reach` times as far as its nearest, in squared distance.

    A query deep inside a cell looks into that one alone, and one on a border into several.
    At most `most` cells are listed, the nearest first, padded with -1.
    """
    probes = np.full((len(queries), most), -1, np.int64)
    squares = np.empty(centres.shape[1], np.float32)
    for row in range(len(queries)):
        measure(queries[row], centres, squares)
        limit = np.float32(max(_least(squares), _TINY) * reach)
        listed, count = probes[row], 0
        for cell in range(len(squares)):
            if squares[cell] > limit:
                continue
            if count == most and squares[cell] >= squares[listed[most - 1]]:
                continue
            count = min(count + 1, most)
            place = count - 1
            while place and squares[listed[place - 1]] > squares[cell]:
                listed[place] = listed[place - 1]
                place -= 1
            listed[place] = cell
    return probes


@kernel
def reach_needed(queries: Vectors, centres: Vectors, cells: Indices) -> tuple[Floats, Indices]:
    """The `reach` and the `most` with which each query would look into each of its `cells`."""
    reach = np.empty(cells.shape, np.float64)
    most = np.ones(cells.shape, np.int64)
    squares = np.empty(centres.shape[1], np.float32)
    for row in range(len(queries)):
        measure(queries[row], centres, squares)
        least = max(_least(squares), _TINY)
        for place, cell in enumerate(cells[row]):
            reach[row, place] = max(1.0, squares[cell] / least)
            for other in range(len(squares)):
                most[row, place] += squares[other] < squares[cell]
    return reach, most
