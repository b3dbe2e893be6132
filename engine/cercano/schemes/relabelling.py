"""Estimating self-labelled memberships afresh, so that their errors cannot pile up."""

import math

import numpy as np

from cercano.arrays import Distances, Floats, Indices, Memberships, Vectors
from cercano.drift.modes import Modes, class_posteriors
from cercano.jit import kernel
from cercano.knowledge import Knowledge
from cercano.rules.vote import vote
from cercano.search import nearest

NEIGHBOURS = 10
_ANCHORS_ASKED = 3
_FEW_ANCHORS = 1000
_SWEEPS = 8
_BALANCING = 0.1
_SHARPENING = 0.5
_B = 3.0


@kernel
def closeness(distances: Distances, floor: float = 0.05, b: float = 3.0) -> Floats:
    """The weights of the stochastic rule, 1 / (ε + d), faded towards the last neighbour.

    Distances count in units of the last neighbour's, so the weights fit any scale and density.
    """
    weights = np.empty_like(distances)
    for row in range(len(distances)):
        unit = distances[row, -1] + np.float32(1e-12)
        for place in range(distances.shape[1]):
            distance = distances[row, place] / unit
            weights[row, place] = math.exp(-b * distance * distance) / (floor + distance)
    return weights


def first_opinion(
    knowledge: Knowledge, modes: Modes, vectors: Vectors, trust_in_modes: float
) -> Memberships:
    """What the true labels alone make of rows: their nearest anchors' vote, and their modes'."""
    held = knowledge.held
    if held.anchor.sum() <= _FEW_ANCHORS:
        anchors = np.flatnonzero(held.anchor)
        distances, rows = nearest(held.vectors[anchors], vectors, _ANCHORS_ASKED)
        rows = anchors[rows]
    else:
        distances, rows = knowledge.index.search(vectors, NEIGHBOURS)
        rows[~held.anchor[rows]] = -1
    by_anchors = vote(closeness(distances, 0.05, 3.0), rows, held.memberships)
    by_modes = class_posteriors(modes, vectors, knowledge.class_count)
    return by_anchors + np.float32(trust_in_modes) * (by_modes - by_anchors)


@kernel
def propagate(
    memberships: Memberships,
    rows: Indices,
    neighbours: Indices,
    weights: Floats,
    opinions: Memberships,
    trust: float,
    sweeps: int, balancing: float, sharpening: float,
) -> None:
    """Set the memberships of `rows` to `trust` parts their neighbours' vote, the rest `opinions`.

    A link counts in both directions, and for less the more links its far end has: otherwise a
    few central prototypes, which are neighbours of very many, would outvote the rest.
    """
    classes = memberships.shape[1]
    place_of = np.full(len(memberships), -1)
    degrees = np.ones(len(memberships), np.float32)
    for place, row in enumerate(rows):
        place_of[row] = place
        total = weights[place].sum()
        for link, other in enumerate(neighbours[place]):
            weights[place, link] /= total
            degrees[other] += weights[place, link]
    sums = np.empty((len(rows), classes), np.float32)
    boosts = np.empty(classes, np.float32)
    for _ in range(sweeps):
        sums.fill(0)
        boosts.fill(0)
        for place, row in enumerate(rows):
            for link, other in enumerate(neighbours[place]):
                weight = weights[place, link]
                _add(sums[place], weight / degrees[other], memberships[other])
                if place_of[other] >= 0:
                    _add(sums[place_of[other]], weight / degrees[row], memberships[row])
            _add(boosts, np.float32(classes / len(rows)), memberships[row])
        for code in range(classes):
            boosts[code] = (boosts[code] + 0.01) ** (-balancing * trust)
        for place, row in enumerate(rows):
            _blend(memberships[row], sums[place], opinions[place], boosts, np.float32(trust), np.float32(sharpening))


@kernel
def _add(total: Floats, weight: np.float32, values: Floats) -> None:
    for at in range(len(total)):
        total[at] += weight * values[at]


@kernel
def _blend(
    membership: Floats, heard: Floats, opinion: Floats, boosts: Floats, trust: np.float32, sharpening: np.float32
) -> None:
    scale = trust / heard.sum()
    for code in range(len(membership)):
        share = scale * heard[code] + (1 - trust) * opinion[code]
        membership[code] = share * (1 + sharpening * share) * boosts[code]
    total = membership.sum()
    for code in range(len(membership)):
        membership[code] /= total
