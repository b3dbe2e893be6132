"""Samples and prototypes as tables of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cercano.support.arrays import Indices, Mask, Memberships, Vectors
from cercano.support.hashing import fingerprints
from cercano.support.stored_arrays import alike
from cercano.support.text import escaped

Ids = NDArray[np.object_]  # text, or None


@dataclass(frozen=True)
class Samples:
    """Rows that have no label yet."""

    vectors: Vectors
    born: Indices  # each one's place in the stream
    ids: Ids

    def __len__(self) -> int:
        return len(self.born)

    def __getitem__(self, rows: Indices | Mask | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def labelled(self, memberships: Memberships, *, anchor: bool = False) -> "Prototypes":
        """As prototypes: self-labelled ones, unless their labels are true."""
        marks = fingerprints(self.vectors) if anchor else np.zeros(len(self), np.int64)
        origin = np.full(len(self), anchor)
        return Prototypes(self.vectors, self.born, self.ids, memberships, origin, marks)

    def having(self, ids: set[str]) -> Mask:
        return np.fromiter(map(ids.__contains__, self.ids.tolist()), bool, len(self))

    def state(self) -> dict[str, Any]:
        return vars(self) | {"ids": self.ids.tolist()}

    def emptied(self) -> Self:
        return self[np.arange(0)]

    def like(self, state: Mapping[str, Any]) -> Self:
        """A stored table, checked to have the same columns as this one."""
        columns = {**state, "ids": as_ids(state["ids"])}
        rows = len(columns["ids"])
        return type(self)(*(alike(old, columns[name], rows) for name, old in vars(self).items()))


@dataclass(frozen=True)
class Prototypes(Samples):
    """Rows with a membership in each class."""

    memberships: Memberships
    anchor: Mask  # true-labelled
    fingerprint: Indices  # of an anchor as it was taught, since drift may move its vector

    @property
    def codes(self) -> Indices:
        """Each row's likeliest class."""
        return self.memberships.argmax(axis=1)

    def unlabelled(self) -> Samples:
        return Samples(self.vectors, self.born, self.ids)

    def recoded(self, codes: Indices, classes: int) -> Self:
        """With the membership in each class c moved to class codes[c], or dropped if that is -1."""
        memberships = np.zeros((len(self), classes), np.float32)
        for old in np.flatnonzero(codes >= 0):
            memberships[:, codes[old]] += self.memberships[:, old]
        if (codes < 0).any():
            memberships /= memberships.sum(axis=1, keepdims=True)
        return replace(self, memberships=memberships)


def as_ids(ids: Sequence[Any]) -> Ids:
    """Ids are compared as text, so 7 and "7" are one."""
    return np.array([None if x is None or x != x else escaped(str(x)) for x in ids], object)


def one_hot(codes: Indices, classes: int) -> Memberships:
    return (codes[:, None] == np.arange(classes)).astype(np.float32)


def ranks_within(codes: Indices) -> Indices:
    """How many earlier rows have the same code.

    >>> ranks_within(np.array([4, 1, 4, 4, 1])).tolist()
    [0, 0, 1, 2, 1]
    """
    order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
    ranks = np.empty(len(codes), np.int64)
    ranks[order] = np.arange(len(codes)) - (np.cumsum(counts) - counts)[codes[order]]
    return ranks
