"""The stochastic vote: neighbours' memberships, averaged with weights."""

import numpy as np

from cercano.support.arrays import Distances, Floats, Indices, Memberships
from cercano.support.jit import kernel


def inverse_distance(distances: Distances, epsilon: float) -> Floats:
    """The thesis's weights, 1 / (ε + d)."""
    return 1 / (np.float32(epsilon) + distances)


def fading_weights(distances: Distances, epsilon: float = 0.05, fade: float = 3.0) -> Floats:
    """The weights exp(-fade * d²) / (ε + d), with d in units of the last neighbour's distance.

    So they fit any scale and density, and a neighbour that enters or leaves changes little.
    """
    relative = distances / (distances[:, -1:] + np.float32(1e-12))
    return np.exp(np.float32(-fade) * relative * relative) * inverse_distance(relative, epsilon)


@kernel
def vote(weights: Floats, indices: Indices, memberships: Memberships) -> Memberships:
    """Each row's weighted sum of its neighbours' memberships, normalised to sum 1.

    An index of -1 is no neighbour. A row without any weight gets equal shares.

    >>> memberships = np.array([[1, 0], [0, 1]], np.float32)
    >>> vote(np.array([[3, 1]], np.float32), np.array([[0, 1]]), memberships).tolist()
    [[0.75, 0.25]]
    """
    classes = memberships.shape[1]
    shares = np.zeros((len(indices), classes), np.float32)
    for row in range(len(indices)):
        for place in range(indices.shape[1]):
            neighbour, weight = indices[row, place], np.float32(weights[row, place])
            if neighbour >= 0:
                for code in range(classes):
                    shares[row, code] += weight * memberships[neighbour, code]
        total = np.float32(0)
        for code in range(classes):
            total += shares[row, code]
        for code in range(classes):
            shares[row, code] = shares[row, code] / total if total > 0 else 1 / classes
    return shares
