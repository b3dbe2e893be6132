"""Telling drift from a mere change in how often each class arrives.

Each sample goes to the nearest of the modes that the true labels placed. A mode *leans* when its
samples keep falling on the side to which its recent ones fell, seen from the mean of all that it
ever had. The lean is the recent mean of those signs: about 0 on a steady stream, whatever its
shape or width, and 1 when the samples have moved away.

An uneven mix makes modes lean too, as a class that stays away leaves its modes to strays from
other classes. So one class's lean counts only while the mix is steady; otherwise most of the
stream must lean at once.
"""

import math
from typing import NamedTuple

import numpy as np

from cercano.anchored.drift.modes import FAR, Modes, precision_of, usual_square, weighted_square
from cercano.support.arrays import Floats, Vectors
from cercano.support.jit import kernel

_DIRECTION_RATE = 0.04  # each rate is one over the samples remembered
_LEAN_RATE = 0.01
_BURST_RATE, _CHANCE_BURST = 0.05, 0.3
_UNREST_RATE = 0.0005
_CLASS_LEAN = 0.42  # of one class, under a steady mix; chance gives a deviation of 0.07
_NET_LEAN = 0.56  # a class that leans alone may only have traded strays with another
_STARVED = 0.6  # of its lifelong share, or more where strays are many
_LEAN_PER_STRAY, _MOST_STRAYS = 20.0, 3.0
_STEADY_MIX = 0.2  # the share of the stream that has lately changed class
_STREAM_LEAN = 0.5  # of the whole stream, under any mix


class Lookout(NamedTuple):
    """Running means for each mode. `watch` changes them in place."""

    counts: Floats
    lifelong: Floats  # (modes, features): mean offset from the mode's centre
    recent: Floats
    leans: Floats
    shares: Floats  # of the last hundred samples a class
    bursts: Floats  # share of the last few samples
    gauges: Floats  # the unrest of the mix, and the largest lean of a class

    @classmethod
    def over(cls, modes: Modes) -> "Lookout":
        counts, leans, shares, bursts = np.zeros((4, len(modes.codes)))
        lifelong, recent = np.zeros((2, *modes.centres.shape))
        return cls(counts, lifelong, recent, leans, shares, bursts, np.zeros(2))

    @property
    def lean(self) -> float:
        return self.gauges[1]


@kernel
def watch(lookout: Lookout, modes: Modes, fidelity: float, vectors: Vectors) -> bool:
    """Take in rows until they show drift. Returns whether they did."""
    precision, width = precision_of(modes.variance), vectors.shape[1]
    size_costs = width * np.log(modes.spreads)
    by_class = np.empty((4, modes.codes.max() + 1))
    share_rate, total = _LEAN_RATE / by_class.shape[1], lookout.counts.sum()
    # The lean that a change of mix can fake: the worse the modes, the more strays they hold.
    strays = min(_MOST_STRAYS, _LEAN_PER_STRAY * max(0.0, 0.93 - fidelity))
    for row in range(len(vectors)):
        nearest, least, square = 0, math.inf, math.inf
        for mode in range(len(size_costs)):
            here = weighted_square(vectors[row], modes.centres[mode], precision)
            here /= modes.spreads[mode]
            if here + size_costs[mode] < least:
                nearest, least, square = mode, here + size_costs[mode], here
        if square > FAR * usual_square(width):
            continue
        total += 1
        rate, burst_rate = max(share_rate, 1 / total), max(_BURST_RATE, 1 / total)
        for mode in range(len(size_costs)):
            lookout.shares[mode] += rate * ((mode == nearest) - lookout.shares[mode])
            lookout.bursts[mode] += burst_rate * ((mode == nearest) - lookout.bursts[mode])
        clip = min(1.0, math.sqrt(usual_square(width) / square))
        _lean(lookout, nearest, vectors[row], modes.centres[nearest], precision, clip)
        if total % 8 == 0 and _shows_drift(lookout, modes, strays, total, by_class):
            return True
    return False


@kernel
def _lean(
    lookout: Lookout, mode: int, vector: Vectors, centre: Floats, precision: Floats, clip: float
) -> None:
    lookout.counts[mode] += 1
    lifelong, recent = lookout.lifelong[mode], lookout.recent[mode]
    lifelong_rate = 1 / lookout.counts[mode]
    recent_rate = max(_DIRECTION_RATE, lifelong_rate)
    side = 0.0
    for at in range(len(centre)):
        offset = (vector[at] - centre[at]) * clip
        side += (offset - lifelong[at]) * (recent[at] - lifelong[at]) * precision[at]
        recent[at] += recent_rate * (offset - recent[at])
        lifelong[at] += lifelong_rate * (offset - lifelong[at])
    lookout.leans[mode] += _LEAN_RATE * (np.sign(side) - lookout.leans[mode])


@kernel
def _shows_drift(
    lookout: Lookout, modes: Modes, strays: float, total: float, by_class: Floats
) -> bool:
    recent, lifelong, leaning, bursts = by_class[0], by_class[1], by_class[2], by_class[3]
    by_class.fill(0)
    for mode, code in enumerate(modes.codes):
        share, lifelong_share = lookout.shares[mode], lookout.counts[mode] / total
        recent[code] += share
        bursts[code] += lookout.bursts[mode] - lifelong_share
        lifelong[code] += lifelong_share
        leaning[code] += min(share, lifelong_share) * lookout.leans[mode]
    class_lean = mix_change = 0.0
    for code in range(len(recent)):
        mix_change += abs(recent[code] - lifelong[code]) / 2
        # A class with a sliver of the stream, or a dwindling share, may hold mostly strays.
        weight = max(min(recent[code], lifelong[code]), 0.4 / len(recent))
        if recent[code] > (_STARVED + 0.1 * strays) * lifelong[code]:
            class_lean = max(class_lean, leaning[code] / weight)
    # A run of one class shows in a burst long before it shows in the shares.
    unrest = max(
        mix_change, bursts.max() - _CHANCE_BURST, lookout.gauges[0] * (1 - 8 * _UNREST_RATE)
    )
    lookout.gauges[0], lookout.gauges[1] = unrest, class_lean
    stream_lean = leaning.sum()
    clear = class_lean > _CLASS_LEAN and class_lean + stream_lean - strays * unrest > _NET_LEAN
    return (clear and unrest < _STEADY_MIX) or stream_lean > _STREAM_LEAN
