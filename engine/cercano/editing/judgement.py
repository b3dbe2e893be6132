"""Stochastic Wilson editing on bare arrays, for callers that run it on every batch."""

import numpy as np

from cercano.arrays import Distances, Indices, Mask, Memberships
from cercano.rules.rejects import TIE
from cercano.rules.vote import inverse_distance, vote


def upheld(estimates: Memberships, codes: Indices, threshold: float = 0.0) -> Mask:
    """Mark the rows whose own class is the likeliest, and likelier than `threshold`.

    >>> upheld(np.array([[0.7, 0.3], [0.55, 0.45], [0.2, 0.8]]), np.array([0, 0, 0]), 0.6)
    array([ True, False, False])
    """
    own = estimates[np.arange(len(codes)), codes]
    return (own >= estimates.max(axis=1) - TIE) & (own > threshold + TIE)


def judge(
    distances: Distances,
    indices: Indices,
    memberships: Memberships,
    codes: Indices,
    epsilon: float,
    threshold: float = 0.0,
) -> Mask:
    """Mark the rows, of classes `codes`, that the stochastic vote of their neighbours upholds.

    `indices` point into `memberships`, and must leave out each row itself.
    """
    estimates = vote(inverse_distance(distances, epsilon), indices, memberships)
    return upheld(estimates, codes, threshold)
