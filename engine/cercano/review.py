"""Choosing the samples that are most worth a person's look."""

from typing import NamedTuple

import numpy as np

from cercano.arrays import Floats, Indices, Mask
from cercano.jit import kernel
from cercano.result import Result

_BLIND, _DOUBTED = 1, 2
_SAVED_PICKS = 10.0  # that a quiet stretch may save up for a doubtful one


class Picks(NamedTuple):
    rows: Indices
    random: Mask  # drawn blindly, so that their true labels give an unbiased accuracy


class ReviewPicker:
    """Picks up to `budget` of a stream: `random_share` of that blindly, the rest by doubt.

    A sample is picked by doubt when it is among the most doubtful of the recent ones.
    The picks do not depend on how the stream is cut into results.
    """

    def __init__(self, budget: float = 0.01, random_share: float = 0.2, random_state: int = 0):
        if not (0 <= budget <= 1 and 0 <= random_share <= 1):
            raise ValueError("the review budget and its random share must be from 0 to 1")
        self._blind_rate = budget * random_share
        self._doubt_rate = budget - self._blind_rate
        self._generator = np.random.default_rng(random_state)
        self._state = np.array([0.5, 0.0])  # the doubt that a pick needs, and the picks earned

    def pick(self, result: Result) -> Picks:
        doubt = np.where(result.imputed, 0, result.doubt).astype(np.float64)
        draws = self._generator.random(len(doubt))
        kinds = _pick(doubt, draws, self._blind_rate, self._doubt_rate, self._state)
        rows = np.flatnonzero(kinds)
        return Picks(rows, kinds[rows] == _BLIND)


@kernel
def _pick(
    doubt: Floats, draws: Floats, blind_rate: float, doubt_rate: float, state: Floats
) -> Indices:
    kinds = np.zeros(len(doubt), np.int64)
    for row in range(len(doubt)):
        bar, earned = state[0], min(state[1] + blind_rate + doubt_rate, _SAVED_PICKS)
        above = doubt[row] > 0 and doubt[row] >= bar
        if draws[row] < blind_rate:
            kinds[row] = _BLIND
        elif above and earned >= 1:
            kinds[row] = _DOUBTED
        # The bar settles where the share of samples above it is the share that can be afforded.
        state[0] = min(1.0, max(0.0, bar + 0.03 * (above - doubt_rate)))
        state[1] = earned - (kinds[row] > 0)
    return kinds
