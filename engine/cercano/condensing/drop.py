"""DROP1 to DROP5 (Wilson and Martinez): drop a prototype if its associates do as well without.

A prototype's associates are the rows that have it among their k + 1 nearest. A row does well
if the plain vote of its k nearest gives its class; a tie goes to the nearest of the leaders.
"""

import numpy as np

from cercano.condensing.scan import as_columns, enemy_squares, scan
from cercano.search.bulk import insert
from cercano.support.arrays import Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel


def drop(vectors: Vectors, codes: Indices, k: int, variant: int, noisy: Mask) -> Indices:
    """The rows that a variant keeps. `noisy` marks those that Wilson's editing would drop."""
    kept = ~noisy if variant == 3 else np.ones(len(codes), np.bool_)

    def sweep(order: Indices) -> int:
        members = np.flatnonzero(kept)
        columns = as_columns(vectors[members])
        return _sweep(vectors, codes, k, order, variant > 1, columns, members, kept)

    def by_enemy(farthest_first: bool) -> Indices:
        rows = np.flatnonzero(kept)
        enemy = enemy_squares(vectors[rows], as_columns(vectors[rows]), codes[rows])
        return rows[np.argsort(-enemy if farthest_first else enemy, kind="stable")]

    if variant == 4:
        sweep(np.flatnonzero(noisy))
    if variant == 5:
        sweep(by_enemy(farthest_first=False))
        while sweep(by_enemy(farthest_first=True)):
            pass
    else:
        sweep(np.arange(len(codes)) if variant == 1 else by_enemy(farthest_first=True))
    return np.flatnonzero(kept)


@kernel
def _sweep(
    vectors: Vectors,
    codes: Indices,
    k: int,
    order: Indices,
    dropped_still_count: bool,
    columns: Floats,
    members: Indices,
    kept: Mask,
) -> int:
    """Try to drop each row of `order` from `kept`, and return how many went.

    `columns` and `members` hold the kept rows, and are compacted at each drop to keep scans short.
    """
    count = len(members)
    squares = np.empty(count, np.float32)
    neighbours = np.empty((len(codes), k + 1), np.int64)
    for own in range(len(codes)):
        scan(columns, vectors[own], squares)
        _rank(squares, members, own, neighbours[own])
    for candidate in order:
        associates: Indices = np.flatnonzero(neighbours.ravel() == candidate) // (k + 1)
        gain = 0
        for row in associates:
            if dropped_still_count or kept[row]:
                gain += _plain_vote(neighbours[row], codes, candidate) == codes[row]
                gain -= _plain_vote(neighbours[row], codes, row) == codes[row]
        if gain >= 0:
            kept[candidate] = False
            count -= 1
            _close_ranks(columns, members, candidate, count)
            for row in associates:
                scan(columns, vectors[row], squares[:count])
                _rank(squares[:count], members, row, neighbours[row])
    return len(members) - count


@kernel
def _close_ranks(columns: Floats, members: Indices, leaving: int, last: int) -> None:
    place = np.argmax(members == leaving)
    members[place] = members[last]
    for feature in range(len(columns)):
        columns[feature, place] = columns[feature, last]


@kernel
def _rank(squares: Floats, members: Indices, own: int, nearest: Indices) -> None:
    """Fill `nearest` with members other than `own`, by distance and then by row; pad with -1."""
    least = np.full(len(nearest), np.inf, np.float32)
    nearest[:] = -1
    for place in range(len(squares)):
        if squares[place] <= least[-1] and members[place] != own:
            insert(squares[place], members[place], least, nearest)


@kernel
def _plain_vote(nearest: Indices, codes: Indices, without: int) -> int:
    """The class that wins among the first k of these k + 1 rows, once `without` is left out."""
    voters = [codes[row] for row in nearest if row >= 0 and row != without][: len(nearest) - 1]
    winner, most = -1, 0
    for code in voters:
        if voters.count(code) > most:
            winner, most = code, voters.count(code)
    return winner
