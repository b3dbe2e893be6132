"""The knowledge base: prototypes, and an index that always matches them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cercano.base.prototypes import Prototypes
from cercano.search import Index, nearest
from cercano.search.metric import Metric
from cercano.support.arrays import Distances, Indices, Mask, Vectors
from cercano.support.stored_arrays import as_tree, from_tree

_FEW = 1000  # among more rows than this, the index of all rows mostly finds enough


class Knowledge:
    """Adding or removing rows costs in proportion to those rows, not to the base.

    `held` is a view, in no particular order, which any change outdates. Its memberships may be
    written in place; all else changes through the methods.
    """

    def __init__(self, prototypes: Prototypes) -> None:
        self._store = self.held = prototypes
        self.metric = Metric.identity(prototypes.vectors.shape[1])
        self._index: Index | None = None

    @property
    def index(self) -> Index:
        """Of the prototypes' points in the metric. It is built when it is first needed."""
        if self._index is None:
            self._index = Index.build(self.metric.points(self.held.vectors))
        return self._index

    def __len__(self) -> int:
        return len(self.held)

    @property
    def class_count(self) -> int:
        return self.held.memberships.shape[1]

    def nearest(self, vectors: Vectors, k: int) -> tuple[Distances, Indices]:
        return self.index.search(self.metric.points(vectors), k)

    def nearest_among(self, chosen: Mask, vectors: Vectors, k: int) -> tuple[Distances, Indices]:
        """As `nearest`, but among the chosen rows alone."""
        rows = np.flatnonzero(chosen)
        k, short = min(k, len(rows)), np.ones(len(vectors), bool)
        distances, found = np.empty((len(vectors), k), np.float32), np.empty((len(vectors), k), int)
        if len(rows) > _FEW:
            distances, found = self.nearest(vectors, 3 * k + 3)
            firsts = (
                np.arange(len(vectors))[:, None],
                np.argsort(~chosen[found], stable=True)[:, :k],
            )
            distances, found = distances[firsts], found[firsts]
            short = ~chosen[found[:, -1]]
        if short.any():
            points, queries = map(self.metric.points, (self.held.vectors[rows], vectors[short]))
            distances[short], places = nearest(points, queries, k)
            found[short] = rows[places]
        return distances, found

    def add(self, new: Prototypes) -> None:
        if not len(new):
            return
        self.index.add(self.metric.points(new.vectors))
        size = len(self) + len(new)
        if size > len(self._store):
            spare = np.zeros(size // 4, np.int64)
            self._store = Prototypes.joined([self.held, new, new[spare]])
        else:
            self._write(slice(len(self), size), new)
        self.held = self._store[:size]

    def remove(self, rows: Indices) -> None:
        """Remove distinct rows. The last rows take their places."""
        if len(rows):
            holes, last = self.index.remove(rows, self._points_of)
            self._write(holes, self.held[last])
            self.held = self._store[: len(self.index)]

    def replace(self, prototypes: Prototypes) -> None:
        """Hold these instead, under a new index."""
        self._store = self.held = prototypes
        self._index = None

    def measure_by(self, metric: Metric) -> None:
        self.metric, self._index = metric, Index.build(metric.points(self.held.vectors))

    def recode(self, codes: Indices, classes: int) -> None:
        self._store = self.held = self.held.recoded(codes, classes)

    def state(self) -> dict[str, Any]:
        """All but the prototypes."""
        return {"metric": as_tree(self.metric), "index": self.index.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.metric = from_tree(Metric, state["metric"], width=self.held.vectors.shape[1])
        self._index = Index.from_state(state["index"], self.metric.points(self.held.vectors))

    def _points_of(self, rows: Indices) -> Vectors:
        return self.metric.points(self.held.vectors[rows])

    def _write(self, rows: Indices | slice, source: Prototypes) -> None:
        for column, values in zip(vars(self._store).values(), vars(source).values(), strict=True):
            column[rows] = values
