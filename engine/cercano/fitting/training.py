"""What a step of a feature space is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cercano.columns.columns import Columns
from cercano.options import Options
from cercano.space.space import Space
from cercano.support.arrays import Floats, Indices

_FARTHEST = 10  # deviations


@dataclass(frozen=True)
class TrainingSet:
    """A seed as a raw matrix with class codes, perhaps a sample of the stream, and the settings."""

    raw: Floats
    codes: Indices
    columns: Columns
    options: Options
    unlabelled: Floats | None = None

    def __getitem__(self, rows: Indices) -> Self:
        return replace(self, raw=self.raw[rows], codes=self.codes[rows])

    @property
    def clusters(self) -> int:
        return self.options.clusters or len(np.unique(self.codes))

    def shuffled_rows(self) -> Indices:
        return np.random.default_rng(self.options.random_state).permutation(len(self.raw))

    def sample(self, rows: int) -> Self:
        """At most so many rows of the seed."""
        return self if len(self.raw) <= rows else self[self.shuffled_rows()[:rows]]

    def labelled_values(self, space: Space) -> Floats:
        return _tamed(space, self.raw)

    def all_values(self, space: Space) -> Floats:
        """The features of the seed, and then those of the stream's sample."""
        parts = [self.raw] if self.unlabelled is None else [self.raw, self.unlabelled]
        return np.concatenate([_tamed(space, raw) for raw in parts])


Step = Callable[[Space, TrainingSet], Space]


def _tamed(space: Space, raw: Floats) -> Floats:
    """Feature values, cut off so that one glitch cannot decide a covariance."""
    values = space.features.of(raw, space.unit_length).astype(float)
    return values.clip(-_FARTHEST, _FARTHEST, out=values)
