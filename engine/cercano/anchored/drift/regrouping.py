"""Cutting a mode that has grown two humps, and joining two of a class that have met.

Both go by one measure: the log-likelihood that a sample gains from having two modes for one.
"""

import math

import numpy as np

from cercano.anchored.drift.modes import MOST_PER_CLASS, Modes, precision_of, weighted_square
from cercano.anchored.drift.tracker import AXIS_RATE, Motion
from cercano.support.arrays import Indices
from cercano.support.jit import kernel

_GAIN_TO_SPLIT, _GAIN_TO_STAY_APART = 0.1, -0.15
_SLIVER = 0.04  # of a pair's share: a mode with less has lost its samples


def regrouped(modes: Modes, motion: Motion) -> tuple[Modes, Motion, Indices] | None:
    """After one split or merge, if any is due; with the former row of each mode."""
    rows = np.arange(len(modes.codes))
    kept, joining = _due(modes, motion)
    if kept < 0:
        return None
    if joining < 0:
        rows = np.append(rows, kept)
        modes.shares[kept] /= 2
        motion.run_shares[kept] /= 2
        axis = motion.axes[kept].copy()
        between = (axis**2 * modes.precision()).mean()
        modes.spreads[kept] = max(0.2 * modes.spreads[kept], modes.spreads[kept] - between)
        motion.axes[kept] = motion.ages[kept] = 0
        modes = modes.select(rows)
        modes.centres[[kept, -1]] += [axis, -axis]
        return modes, motion.select(rows), rows
    part = modes.shares[joining] / modes.shares[[kept, joining]].sum()
    gap = modes.centres[joining] - modes.centres[kept]
    for column in (modes.centres, modes.spreads, motion.shifts, motion.velocities):
        column[kept] += part * (column[joining] - column[kept])
    modes.spreads[kept] += part * (1 - part) * (gap**2 * modes.precision()).mean()
    modes.shares[kept] += modes.shares[joining]
    motion.run_shares[kept] += motion.run_shares[joining]
    motion.axes[kept] = motion.ages[kept] = 0
    rows = np.delete(rows, joining)
    return modes.select(rows), motion.select(rows), rows


@kernel
def _due(modes: Modes, motion: Motion) -> tuple[int, int]:
    """(mode, -1) to split it, (larger, smaller) to merge them, or (-1, -1)."""
    precision = precision_of(modes.variance)
    origin = np.zeros(len(precision), np.float32)
    usual, dimensions = (modes.variance * precision).sum(), modes.dimensions
    for mode, code in enumerate(modes.codes):
        siblings = np.flatnonzero(modes.codes == code)
        for other in siblings:
            part = modes.shares[other] / (modes.shares[mode] + modes.shares[other])
            if other == mode or part > 0.5:
                continue
            gap = weighted_square(origin, modes.centres[mode] - modes.centres[other], precision)
            within = part * modes.spreads[other] + (1 - part) * modes.spreads[mode]
            gain = _gain(part * (1 - part) * gap / usual, within, part, dimensions)
            if gain < _GAIN_TO_STAY_APART * 4 * part * (1 - part) or part < _SLIVER:
                return mode, int(other)
        if len(siblings) < MOST_PER_CLASS and motion.ages[mode] > 1 / AXIS_RATE:
            between = weighted_square(origin, motion.axes[mode], precision) / usual
            within = max(modes.spreads[mode] - between, 1e-3 * modes.spreads[mode])
            by_chance = dimensions * AXIS_RATE / 4
            if _gain(between, within, 0.5, dimensions) - by_chance > _GAIN_TO_SPLIT:
                return mode, -1
    return -1, -1


@kernel
def _gain(between: float, within: float, part: float, dimensions: float) -> float:
    choosing = -part * math.log(part) - (1 - part) * math.log(1 - part)
    return dimensions / 2 * math.log(1 + between / within) - choosing
