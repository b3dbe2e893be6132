"""A fitted feature space: plain arrays that turn raw rows into vectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cercano.arrays import Floats, Indices, Vectors
from cercano.jit import kernel
from cercano.options import Options
from cercano.space.columns import Columns

BOUND = 1e12


@dataclass(frozen=True, eq=False)
class Space:
    name: str
    centre: Floats
    gain: Floats
    unit_length: bool

    @classmethod
    def fit(
        cls,
        raw: Floats,
        codes: Indices,
        columns: Columns,
        options: Options,
        unlabelled: Floats | None = None,
    ) -> Self:
        cosine = options.metric == "cosine"
        centre, gain = np.zeros(raw.shape[1]), np.ones(raw.shape[1])
        if not cosine:
            centre = np.nanmedian(raw[:: 1 + len(raw) // 2000], axis=0).astype(float)
        if not cosine and options.space != "none":
            varies = np.nanmax(raw, axis=0) > np.nanmin(raw, axis=0)
            gain[varies] = 1 / np.nanstd(raw, axis=0, dtype=float)[varies]
        return cls("none" if options.space == "none" else "scale", centre, gain, cosine)

    @property
    def width(self) -> int:
        return len(self.gain)

    def transform(self, raw: Floats) -> Vectors:
        vectors = np.empty((len(raw), self.width), np.float32)
        _transform(raw, self.centre, self.gain, self.unit_length, vectors)
        return vectors

    def restore(self, vectors: Vectors) -> Floats:
        return vectors / self.gain + self.centre

    def state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**state)


@kernel
def _transform(raw: Floats, centre: Floats, gain: Floats, unit: bool, vectors: Vectors) -> None:
    for row in range(len(raw)):
        for j in range(len(gain)):
            value = (raw[row, j] - centre[j]) * gain[j]
            vectors[row, j] = min(max(value, -BOUND), BOUND) if value == value else 0.0
        if unit:
            total = 0.0
            for j in range(len(gain)):
                total += np.float64(vectors[row, j]) ** 2
            if total > 0:
                vectors[row] /= np.sqrt(total)
