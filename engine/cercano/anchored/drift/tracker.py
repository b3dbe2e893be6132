"""Following modes sample by sample: online EM, with a velocity for each mode.

A sample pulls each mode in proportion to how likely it came from it. That likelihood leans on
the classes of the last few samples as far as doing so has paid: so during a run of one class the
modes of the others wait, and are not drawn to its strays.

A velocity is slow to change. Where classes overlap, samples say little about which is which, and
only the way that each was going keeps them from trading places.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from cercano.anchored.drift.modes import FAR, Modes, precision_of, usual_square, weighted_square
from cercano.support.arrays import Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel

# Each rate is one over the samples remembered.
_FIRST_GAIN, _LEAST_GAIN, _MOST_GAIN = 0.05, 0.01, 0.2
_GAIN_RATE = 0.02
_SPREAD_RATE, _VARIANCE_RATE, _SHARE_RATE = 0.005, 0.001, 0.0003
_RUN_RATE, _STICKINESS_RATE = 0.08, 0.02
AXIS_RATE = 0.015
_ACCELERATION, _FRICTION = 0.06, 0.005
_ABSENT_FRICTION, _HALTING_RATE = 0.1, 0.0001  # a mode with no samples must not coast for ever
_ABSENT_BELOW = 0.001  # of a mode's usual share
_LEAST_PULL, _RUNS_FROM = 0.01, 0.5
_LEAST_SPREAD = 0.15  # a mode that shrank onto a spike of near copies would fight for nothing else


class Motion(NamedTuple):
    """What following adds to each mode. `follow` changes it in place."""

    shifts: Annotated[Floats, "modes width"]  # since the last step
    velocities: Annotated[Floats, "modes width"]  # a sample
    trends: Annotated[Floats, "modes width"]  # the recent mean offset of its samples
    axes: Annotated[Floats, "modes width"]  # the offset of either half, were it cut in two
    gains: Annotated[Floats, "modes"]  # the share of an offset by which it moves
    ages: Annotated[Floats, "modes"]  # samples since it was made
    run_shares: Annotated[Floats, "modes"]  # of the last few samples
    stickiness: Annotated[
        Floats, "modes"
    ]  # the same for all: how far run_shares foretell the next sample

    @classmethod
    def at_rest(cls, modes: Modes) -> "Motion":
        shifts, velocities, trends, axes = np.zeros((4, *modes.centres.shape))
        gains, ages, stickiness = (np.full(len(shifts), x) for x in (_FIRST_GAIN, 0.0, 0.1))
        return cls(shifts, velocities, trends, axes, gains, ages, modes.shares.copy(), stickiness)

    def select(self, rows: Indices) -> "Motion":
        return Motion(*(column[rows] for column in self))


@kernel
def follow(modes: Modes, motion: Motion, free: Mask, vectors: Vectors) -> None:
    """Move the modes of the `free` classes after the rows."""
    squares, pulls = np.empty(len(modes.codes)), np.empty(len(modes.codes))
    precision, presence = precision_of(modes.variance), np.empty(len(free))
    for row in range(len(vectors)):
        for mode in range(len(squares)):
            square = weighted_square(vectors[row], modes.centres[mode], precision)
            squares[mode] = square / modes.spreads[mode]
        if squares.min() > FAR * usual_square(vectors.shape[1]):
            continue
        _weigh(modes, motion, squares, pulls)
        _spare_absent(modes, motion, pulls, presence)
        for mode in range(len(squares)):
            if free[modes.codes[mode]] and pulls[mode] > _LEAST_PULL:
                _pull(modes, motion, mode, vectors[row], precision, squares[mode], pulls[mode])
        _coast(modes, motion, free)


@kernel
def _weigh(modes: Modes, motion: Motion, squares: Floats, pulls: Floats) -> None:
    """Fill `pulls` with the chance that the sample came from each mode, and update the shares."""
    sticky, usual, run = motion.stickiness[0], modes.shares, motion.run_shares
    for mode in range(len(pulls)):
        pulls[mode] = squares[mode] + len(modes.variance) * math.log(modes.spreads[mode])
    least, total, by_run = pulls.min(), 0.0, 0.0
    for mode in range(len(pulls)):
        likelihood = math.exp((least - pulls[mode]) / 2)
        pulls[mode] = likelihood * ((1 - sticky) * usual[mode] + sticky * run[mode])
        total += pulls[mode]
        by_run += likelihood * sticky * run[mode]
    sticky = min(0.99, max(0.02, sticky + _STICKINESS_RATE * (by_run / total - sticky)))
    for mode in range(len(pulls)):
        pulls[mode] /= total
        run[mode] += _RUN_RATE * (pulls[mode] - run[mode])
        usual[mode] = max(1e-6, usual[mode] + _SHARE_RATE * (pulls[mode] - usual[mode]))
        motion.stickiness[mode] = sticky


@kernel
def _spare_absent(modes: Modes, motion: Motion, pulls: Floats, presence: Floats) -> None:
    """Weaken the pull on the classes outside a run, however well a stray may fit them."""
    sticky = motion.stickiness[0]
    if sticky > _RUNS_FROM:
        presence.fill(0)
        for mode, code in enumerate(modes.codes):
            presence[code] += motion.run_shares[mode]
        most = presence.max()
        for mode, code in enumerate(modes.codes):
            pulls[mode] *= 1 - sticky + sticky * (presence[code] / most) ** 2


@kernel
def _pull(
    modes: Modes,
    motion: Motion,
    mode: int,
    vector: Vectors,
    precision: Floats,
    square: float,
    pull: float,
) -> None:
    centre, trend, axis = modes.centres[mode], motion.trends[mode], motion.axes[mode]
    spread = modes.spreads[mode]
    clip = min(1.0, math.sqrt(usual_square(len(centre)) / square))
    along_trend = trend_square = along_axis = 0.0
    for at in range(len(centre)):
        weighted = (vector[at] - centre[at]) * clip * precision[at]
        along_trend += weighted * trend[at]
        along_axis += weighted * axis[at]
        trend_square += trend[at] ** 2 * precision[at]
    # Offsets that keep their direction show that the mode lags; others, that it jitters.
    lag = along_trend / math.sqrt(trend_square * spread + 1e-9)
    gain = motion.gains[mode] * math.exp(_GAIN_RATE * pull * lag)
    gain = motion.gains[mode] = min(_MOST_GAIN, max(_LEAST_GAIN, gain))
    step, side = gain * pull, 1.0 if along_axis >= 0 else -1.0
    push = _ACCELERATION * step * gain * modes.shares[mode]
    for at in range(len(centre)):
        offset = (vector[at] - centre[at]) * clip
        centre[at] += step * offset
        motion.shifts[mode, at] += step * offset
        motion.velocities[mode, at] += push * offset
        trend[at] += step * (offset - trend[at])
        axis[at] += AXIS_RATE * pull * (side * offset - axis[at])
        variance = modes.variance[at]
        modes.variance[at] += _VARIANCE_RATE * pull * (offset**2 / spread + 1e-9 - variance)
    wanted = spread * square * clip**2 / len(centre)
    modes.spreads[mode] = max(_LEAST_SPREAD, spread + _SPREAD_RATE * pull * (wanted - spread))
    motion.ages[mode] += pull


@kernel
def _coast(modes: Modes, motion: Motion, free: Mask) -> None:
    centres, shifts, velocities = modes.centres, motion.shifts, motion.velocities
    for mode in range(len(centres)):
        share = modes.shares[mode]
        absence = 1 / (1 + motion.run_shares[mode] / (_ABSENT_BELOW * share))
        friction = (_FRICTION + absence * _ABSENT_FRICTION) * motion.gains[mode] * share
        slowing = (1 - friction - absence * _HALTING_RATE) * free[modes.codes[mode]]
        for at in range(centres.shape[1]):
            velocities[mode, at] *= slowing
            centres[mode, at] += velocities[mode, at]
            shifts[mode, at] += velocities[mode, at]
