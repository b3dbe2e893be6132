"""What every learning loop shares: it answers rows, collects them, and learns in steps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cercano.arrays import Distances, Floats, Indices, Mask, Memberships, Vectors
from cercano.knowledge import Knowledge
from cercano.options import Options
from cercano.prototypes import Prototypes, Samples


class Votes(NamedTuple):
    """The rule's verdict on each row, and the prototypes behind it."""

    probabilities: Memberships
    codes: Indices  # the chosen class
    rejected: Mask  # by the rule itself; the learner adds its thresholds
    novel: Mask
    distances: Distances  # (rows, neighbours)
    neighbours: Indices  # rows of the base, or -1


class Span(NamedTuple):
    """How far the base may go on answering as it is."""

    rows: int
    wanted: Indices  # those of the rows that the next step learns from
    step_due: bool  # once these rows are answered


@dataclass
class Tally:
    """Counts over a model's whole life."""

    seen: int = 0
    admitted: int = 0
    edited: int = 0
    condensed: int = 0
    taught: int = 0
    drift_events: int = 0
    movement: float = 0.0  # grows by 1 while a copy of the model goes stale


@dataclass
class Context:
    """What a learner shares with its scheme."""

    knowledge: Knowledge
    options: Options
    capacity: int
    tally: Tally = field(default_factory=Tally)
    learning: Mask = field(init=False)  # these two follow the options, class by class
    thresholds: Floats = field(init=False)


class Scheme(ABC):
    """Steps fall where counts of rows put them, so it never matters how a stream is cut.

    A scheme keeps `len(knowledge)` within the capacity, and never drops the last prototype.
    """

    def __init__(self, context: Context) -> None:
        """Raise ValueError for options that the scheme cannot follow."""
        self.context = context

    @abstractmethod
    def start(self) -> None:
        """Prepare a base that holds just the seed. A stored scheme is given `restore` instead."""

    @abstractmethod
    def answer(self, vectors: Vectors) -> Votes:
        """Label rows, each by itself, and change nothing."""

    @abstractmethod
    def watch(self, vectors: Vectors, learnable: Mask) -> Span:
        """Look at the coming rows up to the next step, and none beyond. Leave the base alone."""

    @abstractmethod
    def step(self, batch: Samples) -> None:
        """Learn from the rows that were wanted since the last step. There may be none."""

    @abstractmethod
    def teach(self, anchors: Prototypes, expected: Memberships) -> None:
        """Take in true labels. `expected` is the base's vote on them beforehand."""

    def brought_forward(self, samples: Samples, codes: Indices | None = None) -> Vectors:
        """Where earlier samples would lie today; more surely so, given their classes."""
        return samples.vectors

    def drop_samples(self, ids: set[str]) -> None:  # noqa: B027
        """Let go of any samples with these ids that are kept outside the base."""

    def recode(self, codes: Indices) -> None:  # noqa: B027
        """The base has just lost prototypes, or class c has become codes[c] (-1: gone)."""

    def displacement(self) -> Floats:
        """Each class's distance from where true labels last placed it, in its own radii."""
        return np.zeros(self.context.knowledge.class_count)

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Plain values and numeric arrays, from which `restore` goes on exactly."""

    @abstractmethod
    def restore(self, state: Mapping[str, Any]) -> None: ...
