"""When the learner steps, and at which samples it looks: less and less while nothing changes."""

from dataclasses import dataclass

import numpy as np

from cercano.scheme.interface import Span
from cercano.support.arrays import Mask

CARRY_AT = 0.2  # deviations by which the prototypes may lag behind their modes

_SHORTEST_STEP, _LONGEST_MOVING_STEP, _LONGEST_STEP = 40, 512, 2048
_WATCHED_PER_STEP = 256
_STEPS_A_MOVING_ROUND, _LONGEST_ROUND = 16, 32_768
_GOLDEN = 0.6180339887498949


@dataclass
class Pace:
    """A step watches or follows drift. A round, which ends at some step, also learns.

    All are counts of samples. Work that grows with the base comes at intervals that grow with it.
    """

    step: int = _SHORTEST_STEP
    waited: int = 0
    watched_share: float = 1.0
    calm_since: int = 0
    learned_at: int = 0
    next_tuning: int = 0
    filled: bool = False  # whether the last round met a base with no room left

    def __post_init__(self) -> None:
        if not 0 <= self.waited < self.step:
            raise ValueError("the pace is outside its step")

    def span(self, learnable: Mask, seen: int) -> Span:
        wanted = learnable[: self.step - self.waited]
        if self.watched_share < 1:
            # Unlike every n-th row, this never falls in with sensors that report in turn.
            wanted = wanted & ((seen + np.arange(len(wanted))) * _GOLDEN % 1 < self.watched_share)
        self.waited = (self.waited + len(wanted)) % self.step
        return Span(len(wanted), wanted.nonzero()[0], self.waited == 0)

    def share_of_calm(self, seen: int) -> float:
        """How much of the calm so far the last step was."""
        return self.step / (seen - self.calm_since + self.step)

    def quicken(self, seen: int) -> None:
        """Set the next step, for classes that have just been found to drift."""
        self.step, self.watched_share, self.calm_since = _SHORTEST_STEP, 1.0, seen

    def rest(self, seen: int, alert: bool, anchors: int) -> None:
        """Set the next step, for classes that rest."""
        step = (seen - self.calm_since) // 16 + anchors // 8
        self.step = min(max(_SHORTEST_STEP, step), _LONGEST_STEP)
        if alert:
            self.step = min(self.step, _WATCHED_PER_STEP // 2)
        self.watched_share = min(1.0, _WATCHED_PER_STEP / self.step)

    def keep_up(self, seen: int, lag: float, prototypes: int) -> None:
        """Set the next step, for moving classes behind which the prototypes lagged by `lag`."""
        step = self.step * (0.7 if lag > 1.5 * CARRY_AT else 1.1)
        self.step = max(min(round(step), _LONGEST_MOVING_STEP), _SHORTEST_STEP, prototypes // 32)
        self.watched_share, self.calm_since = 1.0, seen

    def round_is_due(self, seen: int, anchors: int, others: int, moving: bool) -> bool:
        if moving:
            return seen - self.learned_at >= _STEPS_A_MOVING_ROUND * self.step
        # The first self-labelled prototypes add the most, and cost the least to estimate afresh.
        length = anchors + others // 2 + (seen - self.calm_since) // 4
        length = length if self.filled else anchors // 2 + length // 4
        return seen - self.learned_at >= min(length, max(_LONGEST_ROUND, anchors + others))
