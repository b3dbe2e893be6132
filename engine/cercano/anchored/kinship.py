"""Judging, by the true labels alone, whether neighbours tend to share their class."""

import math

import numpy as np

from cercano.base.knowledge import Knowledge
from cercano.rules.vote import fading_weights, vote
from cercano.search import without_own
from cercano.search.centres import spread_rows

_MOST_JUDGED, _NEIGHBOURS = 200, 3
_FEWEST_A_CLASS = 6


def kinship(knowledge: Knowledge) -> float:
    """The odds that an anchor's neighbours vote for its class, over the odds by chance.

    Each class counts the same. With too few anchors to tell, it is infinite.
    """
    held = knowledge.held
    anchors = np.flatnonzero(held.anchor)
    codes = held.codes[anchors]
    counts = np.bincount(codes)
    if (counts >= _FEWEST_A_CLASS).sum() < 2:
        return math.inf
    judged = np.flatnonzero(counts[codes] >= _FEWEST_A_CLASS)
    judged = judged[spread_rows(len(judged), _MOST_JUDGED)]
    rows, codes = anchors[judged], codes[judged]
    found = knowledge.nearest_among(held.anchor, held.vectors[rows], _NEIGHBOURS + 1)
    distances, others = without_own(*found, rows)
    votes = vote(fading_weights(distances), others, held.memberships)
    weights = 1 / np.bincount(codes)[codes]
    right = float(np.average(votes[np.arange(len(rows)), codes], weights=weights))
    chance = np.average((counts[codes] - 1) / (len(anchors) - 1), weights=weights)
    return float(right * (1 - chance) / (chance * max(1 - right, 1e-6)))
