"""How far learning has taken each class from where its latest true labels put it."""

import numpy as np

from cercano.anchored.constants import FEW, PIECE
from cercano.anchored.drift.follower import Follower
from cercano.base.prototypes import Prototypes
from cercano.support.arrays import Floats


def displacements(held: Prototypes, follower: Follower) -> Floats:
    """In class radii: the way that it has drifted or, if longer, that its own labels have crept."""
    distances, radius = np.zeros(held.memberships.shape[1]), follower.home.radius
    codes = held.codes
    order = np.lexsort((held.born, codes))
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        anchors = rows[held.anchor[rows]][-2 * FEW :]
        others = rows[~held.anchor[rows]][-2 * PIECE :]
        if not len(anchors):
            continue
        code, last = codes[rows[0]], held.unlabelled()[anchors[-3:]]
        ways = follower.brought_forward(last, np.full(len(last), code)) - last.vectors
        distances[code] = np.linalg.norm(ways, axis=1).mean() / radius
        if len(others) >= FEW:
            middles = [np.median(held.vectors[some], axis=0) for some in (anchors, others)]
            own_radius = float(np.linalg.norm(held.vectors[others].std(axis=0)))
            crept = np.linalg.norm(middles[1] - middles[0]) / max(own_radius, radius)
            distances[code] = max(distances[code], crept)
    return distances
