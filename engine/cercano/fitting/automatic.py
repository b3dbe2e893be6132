"""The default space: plain scaling, unless validation on the seed shows another clearly better."""

import math
from dataclasses import replace

import numpy as np

from cercano.fitting import reshaping
from cercano.fitting.training import TrainingSet
from cercano.fitting.validation import class_margins, soft_hits, splits
from cercano.space.space import Space
from cercano.support.arrays import Floats

Chain = tuple[str, ...]  # names of steps
_PLAIN: Chain = ()
_MILD: Chain = ("discriminant",)  # low in risk, so exempt from _LEAST_MENDED
_COMPACT: Chain = ("compact",)

_FOLDS = 10
_MANY_CLASSES = 10
_MOST_ROWS = 20_000
_LEAST_MENDED = 0.02  # the share of all rows that a chain must turn from wrong to right
_STANDARD_ERRORS = 1.5
_STEP_COST = 0.01
_COMPACT_FROM_ROWS = 2000
_COMPACT_LOSS = 0.002


def automatic(plain: Space, training: TrainingSet) -> Space:
    training = training.sample(_MOST_ROWS)
    plain_margins = _validate(plain, [_PLAIN], training).get(_PLAIN)
    if plain_margins is None:
        return plain
    if chain := _clearly_better(plain, plain_margins, training):
        return _fit_chains(plain, [chain], training)[chain]
    if len(training.raw) >= max(_COMPACT_FROM_ROWS, 10 * plain.width):
        return _compact_if_free(plain, plain_margins, training)
    return plain


def _clearly_better(plain: Space, plain_margins: Floats, training: TrainingSet) -> Chain:
    """Of the chains that fix enough errors, the best by its gain less its doubt and steps."""
    worth, errors = {_PLAIN: 0.0}, np.mean(plain_margins <= 0)
    if errors < _LEAST_MENDED:
        return _PLAIN
    for chain, margins in _validate(plain, _candidates(plain, training), training).items():
        if chain == _MILD or errors - np.mean(margins <= 0) >= _LEAST_MENDED:
            gains = soft_hits(margins) - soft_hits(plain_margins)
            doubt = _STANDARD_ERRORS * gains.std() / math.sqrt(len(gains))
            worth[chain] = gains.mean() - doubt - _STEP_COST * len(chain)
    return max(worth, key=worth.__getitem__)


def _candidates(plain: Space, training: TrainingSet) -> list[Chain]:
    chains: list[Chain] = []
    # In a plane, damping one direction leaves a line, on which classes that turn will collide.
    if plain.width > 2:
        chains += [("weighted",), ("whitened",), ("weighted", "whitened")]
    if not plain.unit_length and reshaping.heavy_tailed(plain, training).any():
        chains += [("log", *chain) for chain in [_PLAIN, *chains]]
    # With few classes the stretched directions are few too, and drift in the others gets lost.
    if _MANY_CLASSES <= len(np.unique(training.codes)) <= plain.width / 2:
        chains.append(_MILD)
    return chains


def _compact_if_free(plain: Space, plain_margins: Floats, training: TrainingSet) -> Space:
    """The compact space, if it halves the width and the classes stay as far apart as they were."""
    compact = _fit_chains(plain, [_COMPACT], training)[_COMPACT]
    if 2 * compact.width > plain.width:
        return plain
    margins = _validate(plain, [_COMPACT], training)[_COMPACT]
    loss = np.mean(soft_hits(plain_margins) - soft_hits(margins))
    return compact if loss < _COMPACT_LOSS else plain


def _fit_chains(plain: Space, chains: list[Chain], training: TrainingSet) -> dict[Chain, Space]:
    """A space for each chain, and for each of its beginnings, which chains share."""
    spaces: dict[Chain, Space] = {_PLAIN: plain}
    for chain in chains:
        for steps in (chain[: end + 1] for end in range(len(chain))):
            if steps not in spaces:
                space = reshaping.STEPS[steps[-1]](spaces[steps[:-1]], training)
                spaces[steps] = replace(space, name="+".join(steps))
    return spaces


def _validate(plain: Space, chains: list[Chain], training: TrainingSet) -> dict[Chain, Floats]:
    """For each chain, the margins of held-out rows in a space that was fitted without them."""
    margins: dict[Chain, list[Floats]] = {}
    for rest, held in splits(training, _FOLDS):
        spaces = _fit_chains(plain, chains, rest)
        for chain in chains:
            base, queries = spaces[chain].transform(rest.raw), spaces[chain].transform(held.raw)
            found = class_margins(base, rest.codes, queries, held.codes)
            margins.setdefault(chain, []).append(found)
    return {chain: np.concatenate(parts) for chain, parts in margins.items()}
