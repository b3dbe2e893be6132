"""Estimating self-labelled memberships from their neighbours', tied to the true labels."""

import numpy as np

from cercano.support.arrays import Floats, Indices, Memberships
from cercano.support.jit import kernel


@kernel
def propagate(
    memberships: Memberships,
    rows: Indices,
    neighbours: Indices,
    weights: Floats,
    opinions: Memberships,
    shares: Floats,
    trust: float,
    sweeps: int,
    balancing: float,
) -> None:
    """Set the memberships of `rows` to `trust` parts their neighbours' vote, the rest `opinions`.

    A link counts in both directions, and for less the more links its far end has: otherwise a
    few central prototypes, which are neighbours of very many, would outvote the rest.
    """
    place_of = np.full(len(memberships), -1)
    degrees = np.ones(len(memberships), np.float32)
    links = np.empty_like(weights)
    for place, row in enumerate(rows):
        place_of[row] = place
        total = weights[place].sum()
        for link, other in enumerate(neighbours[place]):
            links[place, link] = weights[place, link] / total
            degrees[other] += links[place, link]
    heard = np.empty((len(rows), len(shares)), np.float32)
    boosts = np.empty(len(shares), np.float32)
    balancing *= 1 - 1.3 / len(shares)  # of few classes, one may well be the larger
    for _ in range(sweeps):
        heard.fill(0)
        boosts.fill(0)
        for place, row in enumerate(rows):
            for link, other in enumerate(neighbours[place]):
                _add(heard, place, links[place, link] / degrees[other], memberships, other)
                if place_of[other] >= 0:
                    back = links[place, link] / degrees[row]
                    _add(heard, place_of[other], back, memberships, row)
            for code in range(len(shares)):
                boosts[code] += memberships[row, code]
        for code in range(len(shares)):
            overgrowth = boosts[code] / len(rows) / shares[code]
            boosts[code] = (overgrowth + 0.01) ** (-balancing * trust)
        for place, row in enumerate(rows):
            _blend(memberships[row], heard[place], opinions[place], boosts, np.float32(trust))


@kernel
def _add(totals: Floats, place: int, weight: np.float32, source: Memberships, row: int) -> None:
    for code in range(totals.shape[1]):
        totals[place, code] += weight * source[row, code]


@kernel
def _blend(into: Floats, heard: Floats, opinion: Floats, boosts: Floats, trust: np.float32) -> None:
    scale, total = trust / heard.sum(), np.float32(0)
    for code in range(len(into)):
        share = scale * heard[code] + (1 - trust) * opinion[code]
        # Favouring large shares undoes the blur that comes of averaging over and over.
        into[code] = share * (1 + share) * boosts[code]
        total += into[code]
    for code in range(len(into)):
        into[code] /= total
