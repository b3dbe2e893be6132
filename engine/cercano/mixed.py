"""Rows of which some have a label and the rest have None, as the adapters receive them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cercano.learner import Learner
from cercano.support.arrays import Floats, Label, Mask

Labels = Sequence[Label | None]


def start(raw: Floats, labels: Labels, **options: Any) -> Learner:
    """Take the labelled rows as the seed, and the others as the beginning of the stream."""
    known, truth = _split(labels)
    stream = None if known.all() else raw[~known]
    learner = Learner.from_seed(raw[known], truth, unlabelled=stream, **options)
    if stream is not None:
        learner.process(stream)
    return learner


def learn(learner: Learner, raw: Floats, labels: Labels) -> None:
    """Teach the labelled rows first, so that the others are labelled with their help."""
    known, truth = _split(labels)
    if truth:
        learner.teach(raw[known], truth)
    if not known.all():
        learner.process(raw[~known])


def _split(labels: Labels) -> tuple[Mask, list[Label]]:
    known = np.array([label is not None for label in labels], bool)
    return known, [label for label in labels if label is not None]
