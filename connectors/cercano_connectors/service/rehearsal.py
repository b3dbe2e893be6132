"""Having the learner's loops compiled before the daemon takes any partition.

Numba compiles a loop at its first use. On a new installation the leader would stand still for
seconds at the first drift, just when its followers most need a fresh model.
"""

import numpy as np

from cercano.learner import Learner
from cercano.review import ReviewPicker

_SEED_ROWS, _ROWS = 40, 640


def rehearse() -> Learner:
    """Take a throwaway learner through rest, drift and a late true label."""
    labels = np.arange(_ROWS) % 2
    rows = np.random.default_rng(0).normal(size=(_ROWS, 2))
    rows[:, 0] += 6 * labels
    rows[:, 1] += np.linspace(0, 8, _ROWS)
    learner = Learner.from_seed(rows[:_SEED_ROWS], labels[:_SEED_ROWS])
    ReviewPicker().pick(learner.process(rows[_SEED_ROWS:]))
    learner.teach(rows[:1], labels[:1], ages=[_ROWS - _SEED_ROWS])
    return learner
