"""A round of learning: admit self-labelled samples, estimate all such labels afresh, and edit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cercano.anchored.drift.modes import Modes, class_posteriors
from cercano.anchored.propagation import propagate
from cercano.base.prototypes import Prototypes, ranks_within
from cercano.editing.judgement import upheld
from cercano.rules.vote import fading_weights, vote
from cercano.scheme.context import Context
from cercano.search import without_own
from cercano.support.arrays import Distances, Floats, Indices, Mask, Memberships, Vectors

_LINKS = 10
_DOUBT = 0.35  # neighbours come to agree even when wrong; the true labels' dissent must still show
_LINK_EPSILON, _LINK_FADE = 1.0, 2.0  # flatter than an answer's weights: links should spread
_ANCHORS_ASKED = 3
_SCARCE = 100  # anchors a class
_MOST_OVERGROWTH, _SLACK = 1.5, 5
_EVEN_ENOUGH, _FLOOD = 0.4, 0.7
_ARRIVALS_KEPT = 0.9  # from one round to the next


class Trust(NamedTuple):
    """Whom a self-labelled membership believes. What is left in each goes to the anchors."""

    neighbours: float
    modes: float
    sweeps: int


AT_REST = Trust(neighbours=0.9, modes=0.3, sweeps=8)
# Carried anchors keep the shape that their class once had; the modes know its shape today.
MOVING = Trust(neighbours=0.5, modes=0.6, sweeps=2)


@dataclass
class Round:
    """The base keeps the class mix of its anchors, however unevenly the classes arrive."""

    context: Context
    modes: Modes
    arrivals: Floats  # recent newcomers of each class; updated in place
    trust: Trust

    def learn(self, new: Prototypes) -> Distances:
        """Returns the distance from each self-labelled prototype to its nearest neighbour."""
        knowledge, tally = self.context.knowledge, self.context.tally
        held = knowledge.held
        counts = held.memberships[held.anchor].sum(axis=0, dtype=float) + 1
        shares = counts / counts.sum()
        old = np.flatnonzero(~held.anchor & self.context.learning[held.codes])
        opinions = self._first_opinions(np.concatenate([held.vectors[old], new.vectors]))
        codes = opinions.argmax(axis=1)
        self.arrivals *= _ARRIVALS_KEPT
        self.arrivals += np.bincount(codes[len(old) :], minlength=len(shares))
        welcome = self._within_quota(codes, shares) | (np.arange(len(codes)) < len(old))
        new, first_new = new[welcome[len(old) :]], len(knowledge)
        knowledge.add(new)

        rows = np.concatenate([old, np.arange(first_new, len(knowledge))])
        memberships = knowledge.held.memberships
        found = knowledge.index.search(knowledge.held.vectors[rows], _LINKS + 1)
        distances, neighbours = without_own(*found, rows)
        if not len(rows):
            return np.empty(0, np.float32)
        weights = fading_weights(distances, _LINK_EPSILON, _LINK_FADE)
        trust, sweeps = self._trust_in_neighbours(shares), self.trust.sweeps
        opinions = opinions[welcome]
        propagate(memberships, rows, neighbours, weights, opinions, shares, trust, sweeps)
        memberships[rows] += _DOUBT / np.sqrt(len(shares)) * (opinions - memberships[rows])

        estimates = vote(weights[len(old) :], neighbours[len(old) :], memberships)
        failed = ~self.context.learning[memberships[rows].argmax(axis=1)]
        failed[len(old) :] |= ~upheld(estimates, new.codes)
        knowledge.remove(rows[failed])
        tally.edited += int(failed.sum())
        tally.admitted += int((~failed[len(old) :]).sum())
        return distances[:, 0]

    def _first_opinions(self, vectors: Vectors) -> Memberships:
        """What the true labels alone make of rows: their nearest anchors' vote, and the modes'."""
        knowledge = self.context.knowledge
        held = knowledge.held
        distances, rows = knowledge.nearest_among(held.anchor, vectors, _ANCHORS_ASKED)
        by_anchors = vote(fading_weights(distances), rows, held.memberships)
        by_modes = class_posteriors(self.modes, vectors, knowledge.class_count)
        # A sketch helps where true labels are scarce, and only blurs what many of them show.
        scarcity = min(1.0, _SCARCE * knowledge.class_count / held.anchor.sum())
        return by_anchors + np.float32(self.trust.modes * scarcity) * (by_modes - by_anchors)

    def _within_quota(self, codes: Indices, shares: Floats) -> Mask:
        """None are while one class floods the stream: it would crowd out the others' anchors."""
        arrived = self.arrivals / shares
        if self.trust is not MOVING and len(shares) > 1 and arrived.max() > _FLOOD * arrived.sum():
            return np.zeros(len(codes), bool)
        growth = np.bincount(codes, minlength=len(shares)) / shares
        quotas = _MOST_OVERGROWTH * _lower_median(growth) * shares + _SLACK
        return ranks_within(codes) < quotas[codes]

    def _trust_in_neighbours(self, shares: Floats) -> float:
        """Less when the mix is uneven, since strays of common classes then surround the rare."""
        growth = (self.arrivals + 3) / shares
        evenness = _lower_median(growth) / growth.max()
        return self.trust.neighbours * min(1.0, evenness / _EVEN_ENOUGH)


def _lower_median(values: Floats) -> float:
    return np.sort(values)[(len(values) - 1) // 2]
