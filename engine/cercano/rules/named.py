"""A rule is a neighbourhood, a way to weigh its votes, and a reject."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cercano.examples import Examples
from cercano.rules import neighbourhoods
from cercano.rules.rejects import TIE, has_majority, winners
from cercano.rules.tuning import LONGEST, SHORTEST, Tuning
from cercano.rules.vote import inverse_distance, vote
from cercano.support.arrays import Distances, Floats, Indices, Mask, Memberships, Vectors

SPREAD_SAMPLE = 10_000


class Verdict(NamedTuple):
    probabilities: Memberships
    codes: Indices
    accepted: Mask  # False where the rule rejects

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Rule:
    """
    >>> base = Examples.of([[0.0], [3.0], [4.0]], ["near", "far", "far"])
    >>> query = np.array([[0.0]], np.float32)
    >>> [base.classes[RULES[name].classify(base, query, Tuning(epsilon=1.0)).codes[0]]
    ...  for name in ("knn", "knn-prob")]
    ['far', 'near']
    """

    neighbourhood: neighbourhoods.Neighbourhood
    stochastic: bool = False  # weigh each neighbour by its nearness
    by_shares: bool = False  # each class's threshold is its share of the prototypes

    def classify(self, base: Examples, queries: Vectors | None, tuning: Tuning) -> Verdict:
        """Judge the queries; with `None`, each prototype by the others. Both must be there."""
        tuning = replace(tuning, epsilon=epsilon_for(base.vectors, tuning))
        blocks = self.neighbourhood(base.vectors, queries, tuning.k)
        return Verdict.joined(self.decide(base, *block, tuning) for block in blocks)

    def most_rows(self, width: int) -> float:
        """The prototypes that the rule is sure to take, whatever their layout."""
        is_graph = self.neighbourhood in (neighbourhoods.gabriel, neighbourhoods.relative)
        return neighbourhoods.safe_graph_rows(width) if is_graph else math.inf

    def decide(
        self, base: Examples, distances: Distances, indices: Indices, tuning: Tuning
    ) -> Verdict:
        """The verdict of one block of the neighbourhood."""
        present, epsilon = indices >= 0, epsilon_for(base.vectors, tuning)
        weights = (
            inverse_distance(distances, epsilon) if self.stochastic else present.astype(np.float32)
        )
        probabilities = vote(weights, indices, base.memberships)
        voters = np.where(present, base.codes[indices], -1)
        margins = probabilities - self._thresholds(base, tuning)
        codes = winners(margins, voters)
        # Shares sum to 1 as probabilities do, so they shift the choice and never reject.
        accepted = (margins.max(axis=1) > TIE) | self.by_shares
        if tuning.min_votes or tuning.min_lead:
            classes = len(base.classes)
            accepted &= has_majority(codes, voters, classes, tuning.min_votes, tuning.min_lead)
        return Verdict(probabilities, codes, accepted)

    def _thresholds(self, base: Examples, tuning: Tuning) -> Floats:
        if self.by_shares:
            return (base.class_counts() / len(base)).astype(np.float32)
        own = tuning.class_thresholds
        return np.array([own.get(name, tuning.threshold) for name in base.classes], np.float32)


def epsilon_for(vectors: Vectors, tuning: Tuning) -> float:
    """The tuning's ε, or else the features' root mean variance: 1 if they are standardised."""
    if tuning.epsilon is not None:
        return tuning.epsilon
    sample = vectors[:: 1 + len(vectors) // SPREAD_SAMPLE]
    spread = float(np.sqrt(sample.var(axis=0, dtype=np.float64).mean()))
    return min(max(spread, SHORTEST), LONGEST)


NEIGHBOURHOODS: dict[str, neighbourhoods.Neighbourhood] = {
    "knn": neighbourhoods.k_nearest,
    "ncn": neighbourhoods.k_nearest_centroid,
    "gabriel": neighbourhoods.gabriel,
    "relative": neighbourhoods.relative,
}
VOTES = {"": (False, False), "-prob": (True, False), "-prob-shares": (True, True)}
RULES = {
    name + suffix: Rule(neighbourhood, *choices)
    for name, neighbourhood in NEIGHBOURHOODS.items()
    for suffix, choices in VOTES.items()
}
