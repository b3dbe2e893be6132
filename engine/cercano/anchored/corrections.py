"""The prototypes that must give way to true labels."""

import numpy as np

from cercano.base.knowledge import Knowledge
from cercano.base.prototypes import Prototypes
from cercano.search import nearest
from cercano.support.arrays import Indices

_NEIGHBOURS, _ANCHORS_ASKED = 7, 3
_LATEST = 20  # anchors a class


def old_verdicts(knowledge: Knowledge, anchors: Prototypes) -> Indices:
    """The class on which the nearest older anchors agree for each new one, or -1.

    The latest anchors have no say: after a change they would hide how wrong the others are.
    """
    held = knowledge.held
    births = np.sort(held.born[held.anchor])
    latest = min(_LATEST * knowledge.class_count, len(births) // 2)
    older = held.anchor & (held.born <= births[: len(births) - latest].max(initial=0))
    if older.sum() < _ANCHORS_ASKED * knowledge.class_count:  # too few to speak for the classes
        return np.full(len(anchors), -1)
    _, rows = knowledge.nearest_among(older, anchors.vectors, _ANCHORS_ASKED)
    codes = held.memberships[rows].argmax(axis=2)
    return np.where((codes == codes[:, :1]).all(axis=1), codes[:, 0], -1)


def overridden(knowledge: Knowledge, anchors: Prototypes, reach: float) -> Indices:
    """The self-labelled rows next to a new anchor of another class."""
    distances, rows = knowledge.index.search(anchors.vectors, _NEIGHBOURS)
    held = knowledge.held
    differs = held.memberships[rows].argmax(axis=2) != anchors.codes[:, None]
    return np.unique(rows[differs & ~held.anchor[rows] & (distances <= reach)])


def claimed(knowledge: Knowledge, first_new_class: int) -> Indices:
    """The self-labelled rows near an anchor of a class that was unknown when they were labelled."""
    held, rows = knowledge.held, np.flatnonzero(~knowledge.held.anchor)
    _, anchors = knowledge.nearest_among(held.anchor, held.vectors[rows], _ANCHORS_ASKED)
    return rows[(held.codes[anchors] >= first_new_class).any(axis=1)]


def outdated(held: Prototypes, code: int, since: int) -> Indices:
    """The rows of a class that changed at `since`, whose nearest anchor since then is not of it."""
    is_witness = held.anchor & (held.born >= since)
    witnesses, accused = held[is_witness], np.flatnonzero((held.codes == code) & ~is_witness)
    _, rows = nearest(witnesses.vectors, held.vectors[accused], 1)
    return accused[witnesses.codes[rows[:, 0]] != code]
