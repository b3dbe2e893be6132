"""Watching for drift while the classes rest, and following them while they move."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cercano.arrays import Floats, Indices, Mask, Vectors
from cercano.drift.lookout import Lookout, watch
from cercano.drift.modes import Modes, fit_modes, squares_to_modes, weighted_square
from cercano.drift.regrouping import regrouped
from cercano.drift.tracker import Motion, follow
from cercano.drift.trail import Trail
from cercano.jit import kernel

_FAITHFUL = 0.78  # modes that label fewer of the true labels right would lead the classes astray
_QUIET_SAMPLES = 20_000
_OWN_CLASS_BONUS = 10.0  # in squared deviations, when a row picks the mode that carries it


@dataclass
class Follower:
    """`lookout` watches resting modes, and `motion` drives moving ones: just one is ever set."""

    modes: Modes
    fidelity: float
    trail: Trail
    lookout: Lookout | None
    motion: Motion | None = None
    since: int = 0  # when the modes were set in motion

    @classmethod
    def fit(cls, vectors: Vectors, codes: Indices, now: int) -> Self:
        modes, fidelity = fit_modes(vectors, codes)
        return cls(modes, fidelity, Trail.starting(now, modes.centres.shape), Lookout.over(modes))

    def refit(self, vectors: Vectors, codes: Indices) -> None:
        """Take new modes, each with the past of the old one nearest to it."""
        old, (self.modes, self.fidelity) = self.modes, fit_modes(vectors, codes)
        centres = self.modes.centres.astype(np.float32)
        heirs = squares_to_modes(centres, old.centres, old.precision()).argmin(axis=1)
        self.trail = self.trail.select(heirs)
        if self.motion:
            velocities, self.motion = self.motion.velocities, Motion.at_rest(self.modes)
            self.motion.velocities[:] = velocities[heirs]
        else:
            self.lookout = Lookout.over(self.modes)

    def sees_drift(self, vectors: Vectors) -> bool:
        if self.lookout is None or self.fidelity < _FAITHFUL:
            return False
        return watch(self.lookout, self.modes, vectors)

    def set_off(self, since: int) -> None:
        """Start to follow, from the place `since` in the stream."""
        self.lookout, self.motion, self.since = None, Motion.at_rest(self.modes), since
        self.trail.extend(max(since, self.trail.times[-1]), self.motion.shifts)

    def follow(self, vectors: Vectors, free: Mask) -> None:
        assert self.motion
        follow(self.modes, self.motion, free, vectors)

    def regroup(self) -> None:
        assert self.motion
        if change := regrouped(self.modes, self.motion):
            self.modes, self.motion, heirs = change
            self.trail = self.trail.select(heirs)

    def staleness(self) -> float:
        """How far the prototypes lag behind the modes, in deviations."""
        return self._largest(self.motion.shifts) if self.motion else 0.0

    def carry(self, vectors: Vectors, codes: Indices, now: int) -> Vectors:
        """The prototypes, each moved as its mode has since the last call."""
        assert self.motion
        shifts = self.motion.shifts
        carried = _carried(self.modes, self.modes.centres - shifts, shifts, vectors, codes)
        self.trail.extend(now, shifts)
        shifts[:] = 0
        return carried

    def settle(self, now: int) -> None:
        """Go back to watching, if the modes have long been still."""
        quiet_since = now - _QUIET_SAMPLES
        times = range(quiet_since, now, _QUIET_SAMPLES // 4)
        if quiet_since >= self.since and all(self._largest(self.trail.since(t)) < 0.4 for t in times):
            self.lookout, self.motion = Lookout.over(self.modes), None

    def brought_forward(self, vectors: Vectors, born: Indices, codes: Indices) -> Vectors:
        """Earlier rows, each moved as far as its mode has been since. A code of -1 is unknown."""
        moved = vectors.copy()
        centres = self.modes.centres - (self.motion.shifts if self.motion else 0)
        for row in np.flatnonzero(born < self.trail.times[-1]) if len(self.trail.times) > 1 else ():
            one, shifts = slice(row, row + 1), self.trail.since(born[row]).astype(float)
            moved[one] = _carried(self.modes, centres - shifts, shifts, vectors[one], codes[one])
        return moved

    def displacement(self, code: int, time: int) -> float:
        """How far a class has been carried since `time`, in its own radii."""
        own = self.modes.codes == code
        if not own.any():
            return 0.0
        squares = np.square(self.trail.since(time)[own]).sum(axis=1)
        radii = self.modes.spreads[own] * self.modes.variance.sum()
        return float(np.average(np.sqrt(squares / radii), weights=self.modes.shares[own]))

    def state(self) -> dict[str, Any]:
        return vars(self) | {"trail": vars(self.trail)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(
            Modes(*state["modes"]),
            float(state["fidelity"]),
            Trail(**state["trail"]),
            state["lookout"] and Lookout(*state["lookout"]),
            state["motion"] and Motion(*state["motion"]),
            int(state["since"]),
        )

    def _largest(self, shifts: Floats) -> float:
        return _largest_shift(self.modes, shifts.astype(float), self.modes.precision())


@kernel
def _largest_shift(modes: Modes, shifts: Floats, precision: Floats) -> float:
    origin, largest = np.zeros(len(precision), np.float32), 0.0
    for mode, spread in enumerate(modes.spreads):
        largest = max(largest, weighted_square(origin, shifts[mode], precision) / spread)
    # The jitter of a centre adds up over the features, though little of it lies across a border.
    return np.sqrt(largest / max(1, len(precision) / 6))


def _carried(
    modes: Modes, centres: Floats, shifts: Floats, vectors: Vectors, codes: Indices
) -> Vectors:
    """Each row plus the shift of its mode: of its own class, unless it clearly lay in another."""
    costs = squares_to_modes(vectors, centres, modes.precision()) / modes.spreads
    costs += vectors.shape[1] * np.log(modes.spreads)
    costs -= _OWN_CLASS_BONUS * max(1, vectors.shape[1] / 6) * (modes.codes == codes[:, None])
    return vectors + shifts.astype(np.float32)[costs.argmin(axis=1)]
