"""Following drift without labels, in a way that can always be undone.

No true label is moved. Three accounts of the stream compete: the classes are where their anchors
are; all are *shifted* by one offset; or each mode has been *carried* its own way. The account that
puts the anchors nearest to today's samples is the one in force.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Self

import numpy as np

from cercano.anchored.constants import LOYALTY, MARGIN, MEMORY, MISFIT, PATIENCE, PIECE, SUSPICION
from cercano.anchored.drift.fitting import fit_modes
from cercano.anchored.drift.modes import (
    Modes,
    brought_forward,
    carried,
    largest_shift,
    squares_to_modes,
)
from cercano.anchored.drift.reference import Reference
from cercano.anchored.drift.regrouping import regrouped
from cercano.anchored.drift.tracker import Motion, follow
from cercano.anchored.drift.trail import Trail
from cercano.anchored.panel import Panel
from cercano.base.prototypes import Prototypes, Samples
from cercano.support.arrays import Floats, Indices, Mask, Vectors


class Account(IntEnum):
    NONE = 0
    SHIFTED = 1
    CARRIED = 2


@dataclass
class Transport:
    offset: Annotated[Vectors, "width"]
    velocity: Annotated[Vectors, "width"]  # of the offset, a sample
    misfits: Annotated[Floats, "accounts"]
    mixes: Annotated[Floats, "accounts classes"]  # of the samples, by their nearest anchors
    modes: Modes
    motion: Motion
    trail: Trail  # of each mode, and last of the offset
    reference: Reference
    panel: Panel  # of the unshifted anchors
    account: Account = Account.NONE
    disagreement: float = 0.0  # the share of samples that it labels otherwise than rest does

    def __post_init__(self) -> None:
        if not len(self.modes.codes) == len(self.motion.ages) == self.trail.travels.shape[1] - 1:
            raise ValueError("the modes do not fit their motion")

    @classmethod
    def starting(cls, home: Modes, anchors: Prototypes, panel: Panel, now: int) -> Self:
        modes, (count, width) = home.copy(), home.centres.shape
        places = anchors.vectors, anchors.vectors, anchors.vectors
        reference = Reference(*places, anchors.codes, anchors.serial, panel.drift_scales())
        moving = modes, Motion.at_rest(modes), Trail.starting(now, (count + 1, width)), reference
        offset, velocity = np.zeros((2, width), np.float32)
        return cls(offset, velocity, np.zeros(len(Account)), _mixes(anchors), *moving, panel)

    def refer_to(self, anchors: Prototypes) -> None:
        """Make these the reference. Those that are new to it are carried from their own time."""
        old, moved = self.reference, self.carried_forward(anchors.unlabelled(), anchors.codes)
        _, rows, former = np.intersect1d(anchors.serial, old.serials, return_indices=True)
        moved[rows] = old.carried[former]
        places = anchors.vectors, self.unshifted(anchors), moved
        self.reference = Reference(
            *places, anchors.codes, anchors.serial, self.panel.drift_scales()
        )

    def sketch_anew(self, anchors: Prototypes) -> None:
        """After the classes have changed. A new mode inherits the way of the nearest old one."""
        self.refer_to(anchors)
        modes, old = fit_modes(self.reference.carried, anchors.codes), self.modes
        apart = squares_to_modes(modes.centres.astype(np.float32), old.centres, old.precision())
        self.modes, self.motion, self.mixes = modes, Motion.at_rest(modes), _mixes(anchors)
        self.trail = self.trail.select(np.append(apart.argmin(axis=1), -1))

    def undo_carrying(self, home: Modes) -> None:
        self.modes, self.motion = home.copy(), Motion.at_rest(home)
        self.trail = self.trail.select(np.full(len(home.codes) + 1, -1))
        self.trail.travels[:, :-1] = 0
        self.reference.move(self.reference.home)
        for measure in (self.misfits, self.mixes):
            measure[Account.CARRIED] = measure[Account.NONE]

    def follow(self, vectors: Vectors, free: Mask, now: int) -> float:
        """Move the modes and the offset. Returns the way made, in deviations."""
        step = self._offset_step(vectors) * free.all()  # it would take a frozen class along
        self.velocity *= free.all()
        follow(self.modes, self.motion, free, vectors)
        if change := regrouped(self.modes, self.motion):
            self.modes, self.motion, heirs = change
            self.trail = self.trail.select(np.append(heirs, -1))
        reference, shifts = self.reference, self.motion.shifts
        moved = carried(self.modes, shifts, reference.carried, reference.codes)
        reference.move(np.where(free[reference.codes, None], moved, reference.carried))
        self.offset, ways = self.offset + step, np.concatenate([shifts, step[None]])
        self.trail.extend(now, ways)
        shifts[:] = 0
        return self._length(ways)

    def compare(self, vectors: Vectors, repeated: float) -> None:
        """Score the accounts on samples that none has seen, and put the best in force.

        `repeated` is the share of the stream that repeats itself.
        """
        misfits, codes = self.reference.misfits(vectors, self.offset)
        rate, classes = len(vectors) / MEMORY, self.mixes.shape[1]
        self.misfits += rate * (misfits - self.misfits)
        self.disagreement += rate * (np.mean(codes[self.account] != codes[0]) - self.disagreement)
        self.mixes += rate / 4 * (np.array([_mix(found, classes) for found in codes]) - self.mixes)
        # Means lag, so after a return an account must also beat rest on these very samples.
        is_fit = (self.misfits <= MISFIT) & (misfits <= misfits[Account.NONE] - MARGIN)
        costs = np.where(is_fit, self.misfits + self._margins(repeated), np.inf)
        costs[Account.NONE] = self.misfits[Account.NONE]
        if self.account is not Account.NONE:
            # One that makes no difference, or has come to a halt, gives way to rest.
            is_moving = not self.is_still(self.trail.times[-1] - PATIENCE // 4)
            costs[self.account] = self.misfits[self.account] + MARGIN / 3
            costs[Account.NONE] += LOYALTY * (is_moving and self.disagreement > 0.05)
        if self.account is Account.CARRIED:
            costs[Account.SHIFTED] = np.inf
        self.account = Account(int(costs.argmin()))

    def _margins(self, repeated: float) -> Floats:
        """By how much each account must fit better than the one in force, to replace it.

        A changed mix, overlapping classes and a slow series all pass for drift.
        """
        usual, impurity = _mix(self.reference.codes, self.mixes.shape[1]), self.reference.impurity
        uneven = np.abs(self.mixes - usual).sum(axis=1) / 2
        margins = MARGIN + SUSPICION * (np.maximum(uneven, uneven[Account.NONE]) + impurity)
        margins += repeated**2 / (1.01 - repeated)
        margins[Account.CARRIED] += SUSPICION * impurity  # modes that overlap wander
        if self.account is Account.NONE:  # carrying must add to a shift what that adds to rest
            margins[Account.CARRIED] += max(0, self.misfits[0] - self.misfits[Account.SHIFTED])
        return margins

    @property
    def is_contested(self) -> bool:
        """Whether rest explains the samples as well as the account in force."""
        return bool(self.misfits[Account.NONE] < self.misfits[self.account] + MARGIN)

    @property
    def has_lost_the_modes(self) -> bool:
        excess = self.misfits[Account.CARRIED] - self.misfits[Account.NONE]
        return self.account is not Account.CARRIED and bool(excess > 2 * MARGIN)

    def is_still(self, since: int) -> bool:
        return self.account is Account.NONE or self._length(self.trail.since(since)) < 0.4

    def carried_forward(self, samples: Samples, codes: Indices) -> Vectors:
        """Earlier rows, each moved as far as its mode has been since. A code of -1 is unknown."""
        places = self.trail.places(samples.born)
        return brought_forward(self.modes, self.trail.travels, places, samples.vectors, codes)

    def unshifted(self, samples: Samples) -> Vectors:
        """Earlier rows, each less the offset of its own time."""
        offsets, places = self.trail.travels[:, -1], self.trail.places(samples.born)
        return samples.vectors - offsets[places.round().astype(int)]

    def brought_forward(self, samples: Samples, codes: Indices) -> Vectors:
        """Earlier rows, where the account in force would have them now."""
        if self.account is Account.CARRIED:
            return self.carried_forward(samples, codes)
        if self.account is Account.SHIFTED:
            return self.unshifted(samples) + self.offset
        return samples.vectors

    def _offset_step(self, vectors: Vectors) -> Vectors:
        """An alpha-beta filter on the samples' residuals. The velocity fades if they lie far."""
        heard = vectors if self.account is Account.SHIFTED else vectors[-PIECE:]
        coasted = self.velocity * np.float32(len(vectors))
        residuals = self.panel.residuals(heard - self.offset - coasted / 2)
        pull = residuals.sum(axis=0) / np.float32(max(1.5 * MEMORY, len(heard)))
        kept = np.float32((1 + len(residuals) / len(heard)) / 2)
        self.velocity = kept * self.velocity + pull / np.float32(4 * MEMORY)
        return pull + coasted

    def _length(self, ways: Floats) -> float:
        """The longest of the modes' ways or, if a shift is in force, that of the offset."""
        if self.account is Account.SHIFTED:
            ways = ways[np.full(len(ways), -1)]
        return largest_shift(self.modes, ways[:-1])


def _mix(codes: Indices, classes: int) -> Floats:
    return np.bincount(codes, minlength=classes) / len(codes)


def _mixes(anchors: Prototypes) -> Floats:
    return np.tile(_mix(anchors.codes, anchors.memberships.shape[1]), (len(Account), 1))
