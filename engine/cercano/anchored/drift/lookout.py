"""Noticing that the stream is moving.

Each sample goes to the nearest mode. A mode *leans* when its samples keep falling on the side to
which its recent ones fell, seen from the mean of all that it ever had. The lean is the recent mean
of those signs: about 0 on a steady stream, whatever its shape or width, and 1 when the samples
have moved away. An alarm costs only time: what to follow is decided in transport.py.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from cercano.anchored.drift.modes import FAR, Modes, precision_of, usual_square, weighted_square
from cercano.support.arrays import Floats, Vectors
from cercano.support.jit import kernel

_DIRECTION_RATE = 0.04  # each rate is one over the samples remembered
_LEAN_RATE = 0.01


class Lookout(NamedTuple):
    """Running means for each mode. `watch` changes them in place."""

    counts: Annotated[Floats, "modes"]
    lifelong: Annotated[Floats, "modes width"]  # the mean offset from the mode's centre
    recent: Annotated[Floats, "modes width"]
    leans: Annotated[Floats, "modes"]

    @classmethod
    def over(cls, modes: Modes) -> "Lookout":
        counts, leans = np.zeros((2, len(modes.codes)))
        return cls(counts, np.zeros_like(modes.centres), np.zeros_like(modes.centres), leans)


@kernel
def watch(lookout: Lookout, modes: Modes, vectors: Vectors, scales: Vectors) -> float:
    """Take in rows. Returns the largest lean of a mode."""
    precision, width = precision_of(modes.variance), vectors.shape[1]
    weights = precision * scales**2
    size_costs = width * np.log(modes.spreads)
    for row in range(len(vectors)):
        nearest, least, square = 0, math.inf, math.inf
        for mode in range(len(size_costs)):
            here = weighted_square(vectors[row], modes.centres[mode], precision)
            here /= modes.spreads[mode]
            if here + size_costs[mode] < least:
                nearest, least, square = mode, here + size_costs[mode], here
        if square <= FAR * usual_square(width):
            clip = min(1.0, math.sqrt(usual_square(width) / square))
            _lean(lookout, nearest, vectors[row], modes.centres[nearest], weights, clip)
    return lookout.leans.max()


@kernel
def _lean(
    lookout: Lookout, mode: int, vector: Vectors, centre: Floats, weights: Floats, clip: float
) -> None:
    lookout.counts[mode] += 1
    lifelong, recent = lookout.lifelong[mode], lookout.recent[mode]
    lifelong_rate = 1 / lookout.counts[mode]
    recent_rate = max(_DIRECTION_RATE, lifelong_rate)
    side = 0.0
    for at in range(len(centre)):
        offset = (vector[at] - centre[at]) * clip
        side += (offset - lifelong[at]) * (recent[at] - lifelong[at]) * weights[at]
        recent[at] += recent_rate * (offset - recent[at])
        lifelong[at] += lifelong_rate * (offset - lifelong[at])
    lookout.leans[mode] += _LEAN_RATE * (np.sign(side) - lookout.leans[mode])
