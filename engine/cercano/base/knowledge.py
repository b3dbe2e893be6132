"""The knowledge base: prototypes, and an index that always matches them."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from cercano.base.prototypes import Prototypes, Samples, as_ids
from cercano.search import Index, nearest
from cercano.support.arrays import Distances, Indices, Mask, Vectors

_FEW = 1000  # among more rows than this, the index of all rows mostly finds enough


class Knowledge:
    """Adding or removing rows costs in proportion to those rows, not to the base.

    `held` is a view, in no particular order, which any change outdates. Its memberships may be
    written in place; all else changes through the methods.
    """

    def __init__(self, prototypes: Prototypes, index: Index | None = None) -> None:
        self._store = self.held = prototypes
        self.index = Index.build(prototypes.vectors) if index is None else index

    def __len__(self) -> int:
        return len(self.held)

    @property
    def class_count(self) -> int:
        return self.held.memberships.shape[1]

    def nearest_among(self, chosen: Mask, vectors: Vectors, k: int) -> tuple[Distances, Indices]:
        """As `index.search`, but among the chosen rows alone."""
        rows = np.flatnonzero(chosen)
        k, short = min(k, len(rows)), np.ones(len(vectors), bool)
        distances, found = np.empty((len(vectors), k), np.float32), np.empty((len(vectors), k), int)
        if len(rows) > _FEW:
            distances, found = self.index.search(vectors, 3 * k + 3)
            firsts = (
                np.arange(len(vectors))[:, None],
                np.argsort(~chosen[found], stable=True)[:, :k],
            )
            distances, found = distances[firsts], found[firsts]
            short = ~chosen[found[:, -1]]
        if short.any():
            distances[short], places = nearest(self.held.vectors[rows], vectors[short], k)
            found[short] = rows[places]
        return distances, found

    def add(self, new: Prototypes) -> None:
        if not len(new):
            return
        size = len(self) + len(new)
        if size > len(self._store):
            spare = np.zeros(size // 4, np.int64)
            self._store = Prototypes.joined([self.held, new, new[spare]])
        else:
            self._write(slice(len(self), size), new)
        self.held = self._store[:size]
        self.index.add(new.vectors)
        if self.index.is_worn:
            self.reindex()

    def remove(self, rows: Indices) -> None:
        """Remove distinct rows. The last rows take their places."""
        if len(rows):
            holes, last = self.index.remove(rows, self.held.vectors)
            self._write(holes, self.held[last])
            self.held = self._store[: len(self.index)]

    def replace(self, prototypes: Prototypes) -> None:
        """Hold these instead, under a new index."""
        self._store = self.held = prototypes
        self.reindex()

    def move(self, vectors: Vectors) -> None:
        """Give each row a new vector, not far from its old one."""
        self.held.vectors[:] = vectors
        self.index = self.index.moved(vectors)

    def reindex(self) -> None:
        self.index = Index.build(self.held.vectors)

    def recode(self, codes: Indices, classes: int) -> None:
        self._store = self.held = self.held.recoded(codes, classes)

    def state(self) -> dict[str, Any]:
        return {"prototypes": self.held.state(), "index": self.index.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], width: int) -> Self:
        classes = state["prototypes"]["memberships"].shape[1]
        no_samples = Samples(np.empty((0, width), np.float32), np.empty(0, np.int64), as_ids([]))
        no_prototypes = no_samples.labelled(np.empty((0, classes), np.float32))
        if not len(prototypes := no_prototypes.like(state["prototypes"])):
            raise ValueError("there are no prototypes")
        return cls(prototypes, Index.from_state(state["index"], prototypes.vectors))

    def _write(self, rows: Indices | slice, source: Prototypes) -> None:
        for column, values in zip(vars(self._store).values(), vars(source).values(), strict=True):
            column[rows] = values
