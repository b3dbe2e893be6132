"""The last samples that the learner looked at."""

from collections import deque

from cercano.base.prototypes import Samples

_FEWEST, _MOST, _MOST_VALUES = 1000, 4000, 150_000


class Recent:
    """Rounds learn from these, and once drift is declared they show where it came from."""

    def __init__(self, samples: Samples) -> None:
        self._limit = min(max(_FEWEST, _MOST_VALUES // samples.vectors.shape[1]), _MOST)
        self._parts, self._rows = deque([samples]), len(samples)

    def add(self, samples: Samples) -> None:
        if len(samples):
            self._parts.append(samples)
            self._rows += len(samples)
        while self._rows - len(self._parts[0]) >= self._limit:
            self._rows -= len(self._parts.popleft())

    def samples(self) -> Samples:
        """The oldest first."""
        return Samples.joined(self._parts)[-self._limit :]
