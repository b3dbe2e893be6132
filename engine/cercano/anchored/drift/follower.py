"""Watching for drift while the classes rest, and following them while they move."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cercano.anchored.drift.fidelity import FAITHFUL
from cercano.anchored.drift.fitting import fit_modes
from cercano.anchored.drift.lookout import Lookout, watch
from cercano.anchored.drift.modes import Modes, carried, largest_shift, squares_to_modes
from cercano.anchored.drift.regrouping import regrouped
from cercano.anchored.drift.tracker import Motion, follow
from cercano.anchored.drift.trail import Trail
from cercano.support.arrays import Indices, Mask, Vectors
from cercano.support.stored_arrays import alike, filled_like

_SUSPICIOUS_LEAN = 0.28
_QUIET_SAMPLES, _QUIET_SHIFT = 20_000, 0.4


@dataclass
class Follower:
    """The modes of the classes: under a `Lookout` while they rest, else in `Motion`."""

    modes: Modes
    fidelity: float
    trail: Trail
    keeper: Lookout | Motion
    unfitted: int  # true labels to go before the modes are worth fitting again
    moving_since: int = 0

    @classmethod
    def fit(cls, vectors: Vectors, codes: Indices) -> Self:
        modes, fidelity = fit_modes(vectors, codes)
        trail = Trail.starting(modes.centres.shape)
        return cls(modes, fidelity, trail, Lookout.over(modes), len(codes))

    @property
    def moving(self) -> bool:
        return isinstance(self.keeper, Motion)

    @property
    def is_faithful(self) -> bool:
        return self.fidelity >= FAITHFUL

    @property
    def suspects_drift(self) -> bool:
        return isinstance(self.keeper, Lookout) and self.keeper.lean > _SUSPICIOUS_LEAN

    @property
    def radius(self) -> float:
        return self.modes.radius

    def is_outdated(self, taught: Indices, changed: bool) -> bool:
        """Count in true labels, which may show a class to have `changed`. Is a refit due?"""
        self.unfitted -= len(taught)
        if not set(taught.tolist()) <= set(self.modes.codes.tolist()):
            return True
        # Drift that is about to be declared contradicts labels too. A refit would lose its trace.
        return (changed or self.unfitted < 0) and not self.suspects_drift

    def refit(self, vectors: Vectors, codes: Indices) -> None:
        """Take new modes, each with the past of the old one nearest to it."""
        old, (self.modes, self.fidelity) = self.modes, fit_modes(vectors, codes)
        centres = self.modes.centres.astype(np.float32)
        heirs = squares_to_modes(centres, old.centres, old.precision()).argmin(axis=1)
        self.trail, self.unfitted = self.trail.select(heirs), len(codes)
        if isinstance(self.keeper, Motion):
            velocities = self.keeper.velocities[heirs]
            self.keeper = Motion.at_rest(self.modes)._replace(velocities=velocities)
        else:
            self.watch_afresh()

    def watch_afresh(self) -> None:
        self.keeper = Lookout.over(self.modes)

    def sees_drift(self, vectors: Vectors) -> bool:
        assert isinstance(self.keeper, Lookout)
        return watch(self.keeper, self.modes, self.fidelity, vectors)

    def set_off(self, since: int) -> None:
        """Start to follow, from the place `since` in the stream."""
        self.keeper, self.moving_since = Motion.at_rest(self.modes), int(since)
        self.trail.extend(since, self.keeper.shifts)

    def follow(self, vectors: Vectors, free: Mask) -> float:
        """Move the modes of `free` classes. Returns how far the prototypes lag, in deviations."""
        assert isinstance(self.keeper, Motion)
        follow(self.modes, self.keeper, free, vectors)
        if change := regrouped(self.modes, self.keeper):
            self.modes, self.keeper, heirs = change
            self.trail = self.trail.select(heirs)
        return largest_shift(self.modes, self.keeper.shifts)

    def carry(self, vectors: Vectors, codes: Indices, now: int) -> Vectors:
        """The prototypes, each moved as its mode has since the last call."""
        assert isinstance(self.keeper, Motion)
        shifts = self.keeper.shifts
        moved = carried(self.modes, self.modes.centres - shifts, shifts, vectors, codes)
        self.trail.extend(now, shifts)
        shifts[:] = 0
        return moved

    def settle(self, now: int) -> None:
        """Go back to watching, if the modes have long been still."""
        start = now - _QUIET_SAMPLES
        shifts = (self.trail.since(time) for time in range(start, now, _QUIET_SAMPLES // 4))
        if not self.moving or start < self.moving_since:
            return
        if all(largest_shift(self.modes, shift) < _QUIET_SHIFT for shift in shifts):
            self.watch_afresh()

    def brought_forward(self, vectors: Vectors, born: Indices, codes: Indices) -> Vectors:
        """Earlier rows, each moved as far as its mode has been since. A code of -1 is unknown."""
        if len(self.trail.times) == 1:
            return vectors
        moved = vectors.copy()
        centres = self.modes.centres - (
            self.keeper.shifts if isinstance(self.keeper, Motion) else 0
        )
        for row in np.flatnonzero(born < self.trail.times[-1]):
            one, shifts = slice(row, row + 1), self.trail.since(born[row])
            moved[one] = carried(self.modes, centres - shifts, shifts, vectors[one], codes[one])
        return moved

    def carried_since(self, code: int, time: int) -> float:
        """How far a class has been carried since `time`, in its own radii."""
        own = self.modes.codes == code
        if len(self.trail.times) == 1 or not own.any():
            return 0.0
        squares = np.square(self.trail.since(time)[own]).sum(axis=1)
        squared_radii = self.modes.spreads[own] * self.modes.variance.sum()
        return float(np.average(np.sqrt(squares / squared_radii), weights=self.modes.shares[own]))

    def state(self) -> dict[str, Any]:
        parts = {"modes": self.modes._asdict(), "keeper": self.keeper._asdict()}
        return vars(self) | parts | {"trail": vars(self.trail), "moving": self.moving}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], width: int, classes: int) -> Self:
        count, marks = len(state["modes"]["codes"]), len(state["trail"]["times"])
        each, codes = np.empty(count), np.empty(count, np.int64)
        blank = Modes(np.empty((count, width)), each, each, codes, np.empty(width), np.empty(1))
        modes = filled_like(blank, state["modes"])
        if not (marks and 0 <= modes.codes.min() <= modes.codes.max() < classes):
            raise ValueError("the modes do not fit the classes")
        parts = vars(Trail.starting((count, width))).items()
        trail = Trail(*(alike(part, state["trail"][name], marks) for name, part in parts))
        keeper = Motion.at_rest(modes) if state["moving"] else Lookout.over(modes)
        keeper = filled_like(keeper, state["keeper"])
        counts = int(state["unfitted"]), int(state["moving_since"])
        return cls(modes, float(state["fidelity"]), trail, keeper, *counts)
