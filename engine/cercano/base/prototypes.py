"""Samples and prototypes as tables of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cercano.support.arrays import Floats, Indices, Mask, Memberships, Vectors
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

    def as_anchors(
        self, memberships: Memberships, raw: Floats, serials: Indices, now: int
    ) -> "Prototypes":
        rows = len(self)
        marks = np.ones(rows, bool), fingerprints(self.vectors), serials, np.full(rows, now)
        return Prototypes(self.vectors, self.born, self.ids, memberships, *marks, raw.astype(float))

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
    # These say something only of anchors.
    fingerprint: Indices  # of the vector
    serial: Indices  # counts the true labels as they came; the seed's are negative
    taught_at: Indices  # the samples seen by then
    raw: Floats  # the row as it was given

    @property
    def codes(self) -> Indices:
        """Each row's likeliest class."""
        return self.memberships.argmax(axis=1)

    def latest_anchors(self) -> Indices:
        """The rows of the anchors, the latest first."""
        rows = np.flatnonzero(self.anchor)
        return rows[np.argsort(-self.serial[rows])]

    def self_labelled(self, samples: Samples, memberships: Memberships) -> Self:
        """Those samples as rows for this table."""
        rows = len(samples)
        fingerprint, serial, taught_at = np.zeros((3, rows), np.int64)
        marks = np.zeros(rows, bool), fingerprint, serial, taught_at
        raw = np.zeros((rows, self.raw.shape[1]))
        return type(self)(samples.vectors, samples.born, samples.ids, memberships, *marks, raw)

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
