"""Keeping the base within its capacity, by density condensing."""

import numpy as np

from cercano.scheme.capacity import ANCHOR_SHARE, surplus
from cercano.scheme.context import Context
from cercano.support.arrays import Indices


def self_labelled(context: Context) -> Indices:
    """The rows that learning may change or drop: not anchors, nor of a frozen class."""
    held = context.knowledge.held
    rows = np.flatnonzero(~held.anchor)
    return rows[context.learning[held.memberships[rows].argmax(axis=1)]]


def room_for_anchors(context: Context) -> int:
    held, capacity = context.knowledge.held, context.capacity
    return min(capacity - len(held), int(ANCHOR_SHARE * capacity) - int(held.anchor.sum()))


def hold_capacity(context: Context, fill: float = 0.9) -> None:
    """A full part is condensed to `fill`, so that it is not full again at once."""
    knowledge, capacity = context.knowledge, context.capacity
    if knowledge.held.anchor.sum() > ANCHOR_SHARE * capacity:
        most = max(int(fill * ANCHOR_SHARE * capacity), knowledge.class_count)
        condense(context, np.flatnonzero(knowledge.held.anchor), most)
    if len(knowledge) > capacity:
        room = capacity - knowledge.held.anchor.sum()
        condense(context, np.flatnonzero(~knowledge.held.anchor), int(fill * room))


def condense(context: Context, rows: Indices, total: int) -> None:
    """Leave `total` of these rows."""
    going = surplus(context.knowledge.held, rows, total, 0.01) if total else rows
    context.knowledge.remove(going)
    context.tally.condensed += len(going)
