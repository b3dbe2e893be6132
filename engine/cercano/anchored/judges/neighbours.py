"""The stochastic rule over the nearest prototypes, true-labelled or not."""

from cercano.rules.vote import fading_weights, vote
from cercano.support.arrays import Distances, Indices, Memberships


def neighbours_vote(distances: Distances, rows: Indices, memberships: Memberships) -> Memberships:
    """A class's first neighbour says more for it than its fifth, so small shares are lifted."""
    shares = vote(fading_weights(distances, fade=2.0), rows, memberships)
    return 5 * shares / (1 + 4 * shares)
