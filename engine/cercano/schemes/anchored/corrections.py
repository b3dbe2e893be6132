"""The prototypes that must give way to true labels."""

import numpy as np

from cercano.arrays import Indices
from cercano.knowledge import Knowledge
from cercano.prototypes import Prototypes
from cercano.search import nearest

_NEIGHBOURS = 7


def overridden(knowledge: Knowledge, anchors: Prototypes, reach: float) -> Indices:
    """The self-labelled rows next to a new anchor of another class."""
    distances, rows = knowledge.index.search(anchors.vectors, _NEIGHBOURS)
    held = knowledge.held
    differs = held.memberships[rows].argmax(axis=2) != anchors.codes[:, None]
    return np.unique(rows[differs & ~held.anchor[rows] & (distances <= reach)])


def outdated(held: Prototypes, code: int, since: int) -> Indices:
    """The rows of a class that changed at `since`, whose nearest anchor since then is not of it."""
    is_witness = held.anchor & (held.born >= since)
    witnesses, accused = held[is_witness], np.flatnonzero((held.codes == code) & ~is_witness)
    _, rows = nearest(witnesses.vectors, held.vectors[accused], 1)
    return accused[witnesses.codes[rows[:, 0]] != code]
