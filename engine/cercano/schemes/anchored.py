"""The default scheme."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cercano.arrays import Mask, Memberships, Vectors
from cercano.prototypes import Prototypes, Samples
from cercano.rules.vote import inverse_distance, vote
from cercano.schemes.capacity import ANCHOR_SHARE, surplus
from cercano.schemes.scheme import Scheme, Span, Votes
from cercano.search import nearest_others


class Anchored(Scheme):
    def start(self) -> None:
        vectors = self.context.knowledge.held.vectors[:2000]
        distances, _ = nearest_others(vectors, 1)
        self._reach = 2 * float(np.quantile(distances, 0.95)) if distances.size else np.inf
        self._waited = 0
        self._trim()

    def answer(self, vectors: Vectors) -> Votes:
        knowledge = self.context.knowledge
        distances, rows = knowledge.index.search(vectors, self.context.options.k or 3)
        shares = vote(inverse_distance(distances, 1e-3), rows, knowledge.held.memberships)
        novel = distances[:, 0] > self._reach
        return Votes(shares, shares.argmax(axis=1), novel, novel, distances, rows)

    def watch(self, vectors: Vectors, learnable: Mask) -> Span:
        rows = min(len(vectors), 500 - self._waited)
        wanted = np.flatnonzero(learnable[:rows] & ((self._waited + np.arange(rows)) % 25 == 0))
        self._waited = (self._waited + rows) % 500
        return Span(rows, wanted, self._waited == 0)

    def step(self, batch: Samples) -> None:
        votes = self.answer(batch.vectors)
        sure = (votes.probabilities.max(axis=1) > 0.9) & ~votes.novel
        self.context.knowledge.add(batch.labelled(votes.probabilities)[sure])
        self.context.tally.admitted += int(sure.sum())
        self.context.tally.movement += 0.01
        self._trim()

    def teach(self, anchors: Prototypes, expected: Memberships) -> None:
        self.context.knowledge.add(anchors)
        self._trim()

    def _trim(self) -> None:
        knowledge, capacity = self.context.knowledge, self.context.capacity
        anchors = np.flatnonzero(knowledge.held.anchor)
        knowledge.remove(surplus(knowledge.held, anchors, int(capacity * ANCHOR_SHARE), 1e-3))
        if len(knowledge) > capacity:
            others = np.flatnonzero(~knowledge.held.anchor)
            room = int(0.9 * (capacity - len(knowledge) + len(others)))
            self.context.tally.condensed += len(others) - room
            knowledge.remove(surplus(knowledge.held, others, room, 1e-3))

    def state(self) -> dict[str, Any]:
        return {"reach": self._reach, "waited": self._waited}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._reach, self._waited = state["reach"], state["waited"]
