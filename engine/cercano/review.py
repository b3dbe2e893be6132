"""Choosing the samples that are most worth a person's look."""

from typing import NamedTuple

import numpy as np

from cercano.result import NOVEL, Result
from cercano.support.arrays import Floats, Indices, Mask
from cercano.support.jit import kernel

_BLIND, _CHOSEN = 1, 2
_SAVED_PICKS = 10.0  # the most unused picks that are saved for later
_NOVEL_SHARE = 0.15  # of the budget, at most: a novel sample may be a new class, or a mere glitch
_BAR_RATE = 0.03


class Picks(NamedTuple):
    rows: Indices
    random: Mask  # drawn blindly, so that their true labels give an unbiased accuracy


class ReviewPicker:
    """Picks up to `budget` of a stream: `random_share` of that blindly, the rest by their worth.

    Those are a few novel samples, and the most doubtful of the recent ones.
    The picks do not depend on how the stream is cut into results.
    """

    def __init__(self, budget: float = 0.01, random_share: float = 0.2, random_state: int = 0):
        if not (0 <= budget <= 1 and 0 <= random_share <= 1):
            raise ValueError("the review budget and its random share must be from 0 to 1")
        self._rates = budget * random_share, budget * (1 - random_share)
        self._generator = np.random.default_rng(random_state)
        # The doubt that a pick needs; the picks earned; and those that novel samples may take.
        self._state = np.array([0.5, 0.0, 1.0])

    def pick(self, result: Result) -> Picks:
        doubt = np.where(result.imputed, 0, result.doubt).astype(np.float64)
        novel = (result.status_codes == NOVEL) & ~result.imputed
        kinds = _pick(doubt, novel, self._generator.random(len(doubt)), *self._rates, self._state)
        rows = np.flatnonzero(kinds)
        return Picks(rows, kinds[rows] == _BLIND)


@kernel
def _pick(
    doubt: Floats, novel: Mask, draws: Floats, blind_rate: float, chosen_rate: float, state: Floats
) -> Indices:
    kinds = np.zeros(len(doubt), np.int64)
    bar, earned, for_novel = state[0], state[1], state[2]
    for row in range(len(doubt)):
        earned = min(earned + blind_rate + chosen_rate, _SAVED_PICKS)
        for_novel = min(for_novel + _NOVEL_SHARE * chosen_rate, _SAVED_PICKS)
        worthy = for_novel >= 1 if novel[row] else doubt[row] > 0 and doubt[row] >= bar
        if draws[row] < blind_rate:
            kinds[row] = _BLIND
        elif worthy and earned >= 1 and chosen_rate > 0:
            kinds[row] = _CHOSEN
            for_novel -= novel[row]
        earned -= kinds[row] > 0
        # The bar settles where the share of samples above it is the share that can be afforded.
        bar = min(1.0, max(0.0, bar + _BAR_RATE * (worthy - chosen_rate)))
    state[0], state[1], state[2] = bar, earned, for_novel
    return kinds
