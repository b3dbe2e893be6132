"""The knowledge base: prototypes, and an index that always matches them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from cercano.arrays import Indices, Vectors
from cercano.prototypes import Prototypes
from cercano.search import Index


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
        self.replace(replace(self.held, vectors=vectors))

    def reindex(self) -> None:
        self.index = Index.build(self.held.vectors)

    def recode(self, codes: Indices, classes: int) -> None:
        """Renumber the classes. The prototypes of a class whose new code is -1 are removed."""
        self.remove(np.flatnonzero(codes[self.held.codes] < 0))
        self._store = self.held = self.held.recoded(codes, classes)

    def state(self) -> dict[str, Any]:
        return {"prototypes": self.held.state(), "index": self.index.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        prototypes = Prototypes.from_state(state["prototypes"])
        if not (
            np.isfinite(prototypes.vectors).all() and np.isfinite(prototypes.memberships).all()
        ):
            raise ValueError("a prototype is not finite")
        return cls(prototypes, Index.from_state(state["index"], prototypes.vectors))

    def _write(self, rows: Indices | slice, source: Prototypes) -> None:
        for column, values in zip(vars(self._store).values(), vars(source).values(), strict=True):
            column[rows] = values
