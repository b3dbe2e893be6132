"""Editors and condensers by name, alone or in a chain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cercano.condensing.condensers import CONDENSERS, Condenser
from cercano.editing.editors import EDITORS, Editor
from cercano.examples import Examples
from cercano.rules.named import RULES, epsilon_for
from cercano.rules.tuning import Tuning, look_up, parse
from cercano.rules.vote import inverse_distance, vote
from cercano.search.bulk import nearest
from cercano.support.arrays import Indices

Method = Editor | Condenser

METHODS: dict[str, Method] = {**EDITORS, **CONDENSERS}
# Where a method's definition differs from the defaults of `Tuning`.
DEFAULTS: dict[str, dict[str, Any]] = {
    "multiedit": {"k": 1},
    "multiedit-cv": {"k": 1},
    **{name: {"threshold": 0.6} for name, editor in EDITORS.items() if editor.relabels},
}
RESCUED = 3
RESCUE_NEIGHBOURS = 10


@dataclass(frozen=True)
class Reducer:
    """Methods that are applied in turn.

    >>> examples = Examples.of([[0], [1], [2], [3], [4], [8], [9], [10]], list("aabaabbb"))
    >>> Reducer.named("wilson + hart", k=3)(examples).rows
    array([0, 5])
    """

    steps: tuple[tuple[Method, Tuning], ...]

    @classmethod
    def named(cls, chain: str, **parameters: Any) -> Self:
        """Read `name:parameter=value+name`. A step's own parameters beat the shared ones."""
        return cls(tuple(_step(text, parameters) for text in chain.split("+")))

    def __call__(self, examples: Examples) -> Examples:
        for method, tuning in self.steps:
            for name in tuning.class_thresholds:
                look_up(name, dict.fromkeys(examples.classes), "class")
            reduced = method(examples, tuning)
            examples = reduced if tuning.literal else _keep_every_class(examples, reduced, tuning)
        return examples

    def most_rows(self, width: int) -> float:
        """The rows that every step is sure to take."""
        return min(method.most_rows(width, tuning) for method, tuning in self.steps)


def _step(text: str, shared: Mapping[str, Any]) -> tuple[Method, Tuning]:
    name, own = parse(text)
    method = look_up(name, METHODS, "method")
    tuning = Tuning(**{**DEFAULTS.get(name, {}), **shared, **own})
    if tuning.rule is not None:
        look_up(tuning.rule, RULES, "rule")
    return method, tuning


def _keep_every_class(before: Examples, after: Examples, tuning: Tuning) -> Examples:
    # Putting back a row that was relabelled can leave its new class empty in turn.
    while (lost := (before.class_counts() > 0) & (after.class_counts() == 0)).any():
        rescued = before.take(_best_supported(before, np.flatnonzero(lost[before.codes]), tuning))
        relabelled = np.isin(after.rows, rescued.rows) & (after.rows >= 0)
        after = after.take(~relabelled).join(rescued)
        after = after.take(np.argsort(after.rows, kind="stable"))
    return after


def _best_supported(examples: Examples, rows: Indices, tuning: Tuning) -> Indices:
    """Of each class among `rows`, the few to which the stochastic rule gives most of that class."""
    distances, indices = nearest(examples.vectors, examples.vectors[rows], RESCUE_NEIGHBOURS)
    weights = inverse_distance(distances, epsilon_for(examples.vectors, tuning))
    codes = examples.codes[rows]
    support = vote(weights, indices, examples.memberships)[np.arange(len(rows)), codes]
    order = np.lexsort((-support, codes))
    rank = np.arange(len(rows)) - np.searchsorted(codes[order], codes[order])
    return rows[order[rank < RESCUED]]
