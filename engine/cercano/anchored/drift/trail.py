"""How far each mode had travelled at earlier points of the stream."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from cercano.support.arrays import Floats, Indices, Vectors
from cercano.support.spacing import most_redundant

_MOST_MARKS = 64


@dataclass
class Trail:
    """Marks in stream order. The older they are, the further apart they are kept."""

    times: Annotated[Indices, "marks"]
    travels: Annotated[Vectors, "marks ways width"]  # the last mark is the present

    @classmethod
    def starting(cls, time: int, shape: tuple[int, ...]) -> "Trail":
        return cls(np.array([time], np.int64), np.zeros((1, *shape), np.float32))

    def extend(self, time: int, shifts: Floats) -> None:
        """Record that by `time` each has moved by `shifts` more."""
        kept = np.arange(len(self.times) + 1)
        kept[-1] -= 1
        if len(kept) > _MOST_MARKS:
            kept = kept[kept != most_redundant(self.times)]
        self.times, self.travels = self.times[kept], self.travels[kept]
        self.times[-1] = max(time, self.times[-1])
        self.travels[-1] += shifts

    def places(self, times: Indices) -> Floats:
        """Each time as a place among the marks, with a fraction between two."""
        return np.interp(times, self.times, np.arange(len(self.times)))

    def since(self, time: int) -> Floats:
        """Each shift from `time` until now."""
        place = self.places(np.array([time]))[0]
        before, after = self.travels[int(place)], self.travels[int(np.ceil(place))]
        return self.travels[-1].astype(float) - (before + (place % 1) * (after - before))

    def select(self, ways: Indices) -> "Trail":
        return Trail(self.times, self.travels.take(ways, axis=1))
