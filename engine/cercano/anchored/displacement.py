"""How far learning has taken each class from where its latest true labels put it."""

import numpy as np

from cercano.anchored.drift.follower import Follower
from cercano.base.prototypes import Prototypes
from cercano.support.arrays import Floats

_LATEST_ANCHORS, _LATEST_OTHERS, _FEWEST_OTHERS = 30, 100, 10
_DATING_ANCHORS = 3


def displacements(held: Prototypes, follower: Follower) -> Floats:
    """In class radii: the way that it was carried or, if longer, that its own labels have crept."""
    distances = np.zeros(held.memberships.shape[1])
    codes = held.codes
    order = np.lexsort((held.born, codes))
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        anchors = rows[held.anchor[rows]][-_LATEST_ANCHORS:]
        others = rows[~held.anchor[rows]][-_LATEST_OTHERS:]
        if not len(anchors):
            continue
        code = codes[rows[0]]
        placed_at = int(held.born[anchors[-_DATING_ANCHORS:]].mean())
        distances[code] = follower.carried_since(code, placed_at)
        if len(others) >= _FEWEST_OTHERS:
            middles = [np.median(held.vectors[some], axis=0) for some in (anchors, others)]
            radius = float(np.linalg.norm(held.vectors[others].std(axis=0)))
            crept = np.linalg.norm(middles[1] - middles[0]) / max(radius, follower.modes.radius)
            distances[code] = max(distances[code], crept)
    return distances
