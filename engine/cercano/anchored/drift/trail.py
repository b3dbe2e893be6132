"""How far each mode had travelled at earlier points of the stream."""

from dataclasses import dataclass

import numpy as np

from cercano.support.arrays import Floats, Indices
from cercano.support.spacing import most_redundant

_MOST_MARKS = 96
_SPACING = 100  # samples between marks, at the least


@dataclass
class Trail:
    """Marks in stream order. The older they are, the further apart they are kept."""

    times: Indices
    travels: Floats  # (marks, modes, features); the last mark is where the prototypes are now

    @classmethod
    def starting(cls, shape: tuple[int, ...]) -> "Trail":
        return cls(np.zeros(1, np.int64), np.zeros((1, *shape), np.float32))

    def extend(self, time: int, shifts: Floats) -> None:
        """Record that by `time` the modes have moved by `shifts` more."""
        time = max(time, self.times[-1])
        if len(self.times) > 2 and self.times[-1] - self.times[-2] < _SPACING:
            self.times[-1] = time
            self.travels[-1] += shifts
            return
        kept = np.arange(len(self.times))
        if len(kept) == _MOST_MARKS:
            kept = kept[kept != most_redundant(self.times)]
        kept = np.append(kept, kept[-1])
        self.times, self.travels = self.times[kept], self.travels[kept]
        self.times[-1] = time
        self.travels[-1] += shifts

    def since(self, time: int) -> Floats:
        """Each mode's shift from `time` until now."""
        place = np.interp(time, self.times, np.arange(len(self.times)))
        before, after = self.travels[int(place)], self.travels[int(np.ceil(place))]
        return self.travels[-1].astype(float) - (before + (place % 1) * (after - before))

    def select(self, modes: Indices) -> "Trail":
        return Trail(self.times, self.travels.take(modes, axis=1))
