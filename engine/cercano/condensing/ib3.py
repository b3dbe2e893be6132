"""IB3 (Aha, Kibler and Albert): IB2, but a prototype must earn its place by its record."""

import numpy as np

from cercano.condensing.scan import closest, scan
from cercano.support.arrays import Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel

# Half-widths of the intervals, in standard deviations: accepting is stricter than dropping.
ACCEPT = 0.9
DISCARD = 0.7


def ib3(vectors: Vectors, codes: Indices, random: np.random.Generator) -> Indices:
    """The prototypes that end acceptable: clearly more accurate than their class is frequent."""
    return _ib3(vectors, codes, random.random(len(codes)))


@kernel
def _ib3(vectors: Vectors, codes: Indices, draws: Floats) -> Indices:
    columns = np.empty((vectors.shape[1], len(codes)), np.float32)
    squares = np.empty(len(codes), np.float32)
    stored = np.empty(len(codes), np.int64)
    live = np.zeros(len(codes), np.bool_)
    right, tried = np.zeros(len(codes)), np.zeros(len(codes))
    # The low end of each prototype's accuracy; -1 once it is discarded.
    floor = np.zeros(len(codes))
    seen = np.zeros(codes.max() + 1)
    count = 0
    for row in range(len(codes)):
        seen[codes[row]] += 1
        scan(columns, vectors[row], squares[:count])
        judge = closest(squares[:count], _acceptable(floor, codes[stored[:count]], seen))
        if judge < 0 and live.any():
            choices = np.flatnonzero(live[:count])
            judge = choices[int(draws[row] * len(choices))]
        for place in range(count):
            if live[place] and squares[place] <= squares[judge]:
                code = codes[stored[place]]
                tried[place] += 1
                right[place] += code == codes[row]
                ceiling = _bound(right[place], tried[place], DISCARD)
                live[place] = ceiling >= _bound(seen[code], row + 1.0, -DISCARD)
                floor[place] = _bound(right[place], tried[place], -ACCEPT) if live[place] else -1
        if judge < 0 or codes[stored[judge]] != codes[row]:
            for feature in range(len(columns)):
                columns[feature, count] = vectors[row, feature]
            stored[count], live[count] = row, True
            count += 1
    return stored[:count][_acceptable(floor, codes[stored[:count]], seen)]


@kernel
def _acceptable(floor: Floats, codes: Indices, seen: Floats) -> Mask:
    total = seen.sum()
    frequency = np.array([_bound(count, total, ACCEPT) for count in seen])
    return floor[: len(codes)] > frequency[codes]


@kernel
def _bound(hits: float, trials: float, z: float) -> float:
    """An end of the score interval of a proportion: the low one for a negative `z`."""
    share = hits / trials
    spread = z * np.sqrt(share * (1 - share) / trials + z * z / (4 * trials * trials))
    return (share + z * z / (2 * trials) + spread) / (1 + z * z / trials)
