"""The true labels that a fit learns from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cercano.anchored.constants import FEW, FOLDS, WITNESSES
from cercano.base.prototypes import Prototypes, ranks_within
from cercano.support.arrays import Indices, Mask, Memberships, Vectors


@dataclass(frozen=True)
class Witnesses:
    """Distinct anchors, the latest first. Copies are one witness, with their labels' shares."""

    vectors: Vectors
    targets: Memberships
    rows: Indices  # of the knowledge base

    @classmethod
    def among(cls, held: Prototypes) -> Self:
        rows = held.latest_anchors()
        _, firsts, copies = np.unique(held.fingerprint[rows], True, True)
        codes, classes = held.codes[rows], held.memberships.shape[1]
        chosen = np.argsort(firsts)
        chosen = chosen[_share_of_each_class(codes[firsts[chosen]], WITNESSES)]
        targets = np.bincount(copies * classes + codes, minlength=len(firsts) * classes)
        targets = targets.reshape(-1, classes)[chosen].astype(np.float32)
        rows = rows[firsts[chosen]]
        return cls(held.vectors[rows], targets / targets.sum(axis=1, keepdims=True), rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Indices | Mask | slice) -> Self:
        return type(self)(self.vectors[chosen], self.targets[chosen], self.rows[chosen])

    @property
    def codes(self) -> Indices:
        return self.targets.argmax(axis=1)

    def at_most(self, count: int) -> Self:
        return self[_share_of_each_class(self.codes, count)]

    def folds(self) -> Indices:
        """Each class is cut into stretches, since rows that came together are often near copies.

        The only witness of a class is in no fold: -1.
        """
        order, codes = np.argsort(self.rows), self.codes
        ranks, counts = np.empty_like(codes), np.bincount(codes)[codes]
        ranks[order] = ranks_within(codes[order])
        return np.where(counts > 1, ranks * FOLDS // counts, -1)


def _share_of_each_class(codes: Indices, total: int) -> Mask:
    """Mark the first rows of each class, about `total` in all. A rare class gets a few more."""
    counts = np.bincount(codes)
    least = max(1, min(FEW, total // (2 * len(counts))))
    return ranks_within(codes) < np.maximum(least, np.ceil(counts * total / len(codes)))[codes]
