"""From votes to decisions: which class wins, and whether it wins clearly enough.

`voters` holds the class of each neighbour, nearest first, and -1 where there is none.
"""

import numpy as np

from cercano.support.arrays import Floats, Indices, Mask

# Probabilities are sums of 32-bit numbers: two that are closer than this are equal.
TIE = 1e-6


def winners(scores: Floats, voters: Indices) -> Indices:
    """The class with the highest score; of equals, the one with the nearest neighbour.

    >>> winners(np.array([[0.5, 0.5], [0.6, 0.4]]), np.array([[1, 0], [1, 0]]))
    array([1, 0])
    """
    leading = scores >= scores.max(axis=1, keepdims=True) - TIE
    backs_a_leader = np.take_along_axis(leading, voters, axis=1) & (voters >= 0)
    nearest = voters[np.arange(len(voters)), backs_a_leader.argmax(axis=1)]
    return np.where(backs_a_leader.any(axis=1), nearest, leading.argmax(axis=1))


def has_majority(
    codes: Indices, voters: Indices, classes: int, min_votes: int, min_lead: int
) -> Mask:
    """The (k, l) and (k, m) rejects: enough neighbours of the class, and a lead over each other.

    >>> has_majority(np.array([0, 0]), np.array([[0, 0, 1], [0, 0, 0]]), 2, 2, 2)
    array([False,  True])
    """
    rows = np.arange(len(codes))
    counts = np.zeros((len(codes), classes + 1), np.int32)  # the last column takes the -1s
    np.add.at(counts, (rows[:, None], voters), 1)
    own = counts[rows, codes]
    counts[rows, codes] = 0
    lead = own - counts[:, :classes].max(axis=1)
    return (own >= min_votes) & ((lead >= min_lead) | (min_lead == 0))
