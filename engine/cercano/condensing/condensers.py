"""Every condenser by name, with the most rows that it takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cercano.condensing import chen, consistent, coverage, density, drop, ib3, lvq, radius
from cercano.examples import Examples
from cercano.rules.named import RULES, epsilon_for
from cercano.rules.tuning import Tuning
from cercano.support.arrays import Indices, Mask, Vectors

# The methods that compare all pairs take minutes at these sizes; DROP compares them many times.
PAIRWISE_LIMIT = 100_000
DROP_LIMIT = 50_000

# A method selects rows, or makes up vectors and their classes.
Condensed = Indices | tuple[Vectors, Indices]


@dataclass(frozen=True)
class Condenser:
    method: Callable[[Examples, Tuning], Condensed]
    limit: float = PAIRWISE_LIMIT

    def __call__(self, examples: Examples, tuning: Tuning) -> Examples:
        if len(examples) > self.limit:
            raise ValueError(
                f"this method's time grows with the square of the rows, so it takes at most "
                f"{self.limit:,}, not {len(examples):,}: use dens-k2, alone or before it"
            )
        if len(examples) < 2:
            return examples
        outcome = self.method(examples, tuning)
        if isinstance(outcome, tuple):
            return Examples.crisp(*outcome, examples.classes)
        return examples.take(outcome)

    def most_rows(self, width: int, tuning: Tuning) -> float:
        return self.limit


def _untuned(method: Callable[[Vectors, Indices], Indices]) -> Condenser:
    return Condenser(lambda examples, _: method(examples.vectors, examples.codes))


def _by_density(method: Callable[..., Indices], examples: Examples, tuning: Tuning) -> Indices:
    return method(examples.vectors, examples.codes, tuning.k, epsilon_for(examples.vectors, tuning))


def _dens_r(examples: Examples, tuning: Tuning) -> Indices:
    return radius.dens_r(examples.vectors, tuning.radius)


def _ib3(examples: Examples, tuning: Tuning) -> Indices:
    return ib3.ib3(examples.vectors, examples.codes, np.random.default_rng(tuning.random_state))


def _icf(examples: Examples, tuning: Tuning) -> Indices:
    return coverage.icf(examples.vectors, examples.codes, np.flatnonzero(~_noisy(examples, tuning)))


def _drop(variant: int, examples: Examples, tuning: Tuning) -> Indices:
    return drop.drop(examples.vectors, examples.codes, tuning.k, variant, _noisy(examples, tuning))


def _chen(examples: Examples, tuning: Tuning) -> Condensed:
    return chen.chen(examples.vectors, examples.codes, tuning.size_for(len(examples)))


def _lvq(variant: lvq.Variant, examples: Examples, tuning: Tuning) -> Condensed:
    size, random = tuning.size_for(len(examples)), np.random.default_rng(tuning.random_state)
    return lvq.lvq(examples.vectors, examples.codes, size, variant, random)


def _random(examples: Examples, tuning: Tuning) -> Indices:
    size, random = tuning.size_for(len(examples)), np.random.default_rng(tuning.random_state)
    return lvq.stratified_rows(examples.codes, size, random)


def _noisy(examples: Examples, tuning: Tuning) -> Mask:
    return RULES["knn"].classify(examples, None, Tuning(k=tuning.k)).codes != examples.codes


CONDENSERS: dict[str, Condenser] = {
    "dens-r": Condenser(_dens_r),
    "dens-k": Condenser(partial(_by_density, density.dens_k), limit=math.inf),
    "dens-k2": Condenser(partial(_by_density, density.dens_k2), limit=math.inf),
    "hart": _untuned(consistent.hart),
    "rnn": _untuned(consistent.reduced),
    "mss": _untuned(coverage.modified_selective),
    "ib2": _untuned(consistent.ib2),
    "ib3": Condenser(_ib3),
    "icf": Condenser(_icf),
    **{f"drop{number}": Condenser(partial(_drop, number), DROP_LIMIT) for number in range(1, 6)},
    "chen": Condenser(_chen),
    **{str(variant): Condenser(partial(_lvq, variant)) for variant in lvq.VARIANTS},
    "random": Condenser(_random, limit=math.inf),
}
