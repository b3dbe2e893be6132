"""The prototypes that have a say on a sample.

A neighbourhood takes the prototypes' vectors, the queries and k. With `None` for the queries,
each prototype is a query, and no neighbour of itself. It yields distances and indices for one
block of queries after another, the nearest neighbour first. A row with fewer neighbours than
its block's widest ends in infinite distances and the index -1. Ties go to the lower index.
"""

from collections.abc import Callable, Iterator

import numpy as np

from cercano.search.bulk import nearest, nearest_others, squared_distance
from cercano.support.arrays import Distances, Indices, Vectors
from cercano.support.jit import kernel

Blocks = Iterator[tuple[Distances, Indices]]
Neighbourhood = Callable[[Vectors, Vectors | None, int], Blocks]

MAX_GRAPH_ROWS = 20_000
# With many features nearly every pair is a Gabriel edge, and proving each one takes cubic time.
MAX_GRAPH_STEPS = 2e11
GRAPH_BLOCK = 32


def k_nearest(vectors: Vectors, queries: Vectors | None, k: int) -> Blocks:
    yield nearest_others(vectors, k) if queries is None else nearest(vectors, queries, k)


def k_nearest_centroid(vectors: Vectors, queries: Vectors | None, k: int) -> Blocks:
    """The nearest, then each time the prototype that brings the centroid closest to the query.

    The centroid of m neighbours falls on x when the last lies at m·x less the sum of the others.
    So each step is one ordinary search around that point, and an index can serve it.
    """
    points = vectors if queries is None else queries
    taken = _own_rows(vectors, queries)[:, None]
    distances = np.empty((len(points), min(k, len(vectors) - (queries is None))), np.float32)
    ideal = points.copy()
    for step in range(distances.shape[1]):
        _, candidates = nearest(vectors, ideal, step + 2)
        free = (candidates[:, :, None] != taken[:, None, :]).all(axis=2)
        chosen = candidates[np.arange(len(points)), free.argmax(axis=1)]
        taken = np.column_stack([taken, chosen])
        offsets = points - vectors[chosen]
        distances[:, step] = np.linalg.norm(offsets, axis=1)
        ideal += offsets
    yield distances, np.ascontiguousarray(taken[:, 1:])


def gabriel(vectors: Vectors, queries: Vectors | None, k: int) -> Blocks:
    """Each prototype such that no other lies inside the ball that it spans with the query."""
    return _graph(vectors, queries, relative=False)


def relative(vectors: Vectors, queries: Vectors | None, k: int) -> Blocks:
    """Each prototype such that no other is nearer to both it and the query."""
    return _graph(vectors, queries, relative=True)


def safe_graph_rows(width: int) -> int:
    """The most prototypes whose graph is never refused, even if every pair is an edge."""
    return min(MAX_GRAPH_ROWS, int(np.cbrt(2 * MAX_GRAPH_STEPS / width)))


def _graph(vectors: Vectors, queries: Vectors | None, relative: bool) -> Blocks:
    if len(vectors) > MAX_GRAPH_ROWS:
        raise ValueError(
            f"a graph neighbourhood takes at most {MAX_GRAPH_ROWS:,} prototypes, "
            f"not {len(vectors):,}: use a k-nearest or nearest-centroid rule"
        )
    points = vectors if queries is None else queries
    own = _own_rows(vectors, queries)
    budget = GRAPH_BLOCK * MAX_GRAPH_STEPS / vectors.size
    for start in range(0, len(points), GRAPH_BLOCK):
        block = slice(start, start + GRAPH_BLOCK)
        distances = np.full((len(own[block]), len(vectors)), np.inf, np.float32)
        indices = np.full(distances.shape, -1)
        if not _link(vectors, points[block], own[block], relative, budget, distances, indices):
            raise ValueError(
                f"the graph of these {len(vectors):,} prototypes is too dense to build: "
                "use fewer rows or features, or a k-nearest or nearest-centroid rule"
            )
        widest = (indices >= 0).sum(axis=1).max()
        yield distances[:, :widest].copy(), indices[:, :widest].copy()


def _own_rows(vectors: Vectors, queries: Vectors | None) -> Indices:
    return np.arange(len(vectors)) if queries is None else np.full(len(queries), -1)


@kernel
def _link(
    vectors: Vectors,
    points: Vectors,
    own: Indices,
    relative: bool,
    budget: float,
    distances: Distances,
    indices: Indices,
) -> bool:
    """Fill in each point's graph neighbours; fail if that takes more than `budget` comparisons."""
    squares = np.empty(len(vectors))
    for query in range(len(points)):
        for row in range(len(vectors)):
            squares[row] = squared_distance(points[query], vectors[row])
        order = np.argsort(squares, kind="mergesort")
        found = 0
        for candidate in order:
            linked = candidate != own[query]
            # Only a nearer prototype can stand between the two, and the nearest usually does.
            for other in order:
                if not linked or squares[other] >= squares[candidate]:
                    break
                budget -= 1
                detour = squared_distance(vectors[other], vectors[candidate])
                linked = (detour if relative else detour + squares[other]) >= squares[candidate]
            if budget < 0:
                return False
            if linked:
                distances[query, found] = np.sqrt(squares[candidate])
                indices[query, found] = candidate
                found += 1
    return True
