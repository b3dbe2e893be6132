"""The default space: plain scaling, unless validation on the seed shows another clearly better."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cercano.arrays import Floats, Indices, Vectors
from cercano.jit import kernel
from cercano.space import reshaping
from cercano.space.examples import Examples
from cercano.space.space import Space

Chain = tuple[str, ...]  # names of steps

_FOLDS = 10
_JUDGED_ROWS = 1000
_BASE_ROWS = 20_000
_SOFTNESS = 0.6
_LEAST_GAIN = 0.01
_STANDARD_ERRORS = 1.0
_LEAST_ERROR = 0.06
_COMPACT_FROM_ROWS = 2000


def automatic(plain: Space, examples: Examples) -> Space:
    examples = examples.sample(_BASE_ROWS)
    folds = list(_folds(examples))
    if not folds:
        return plain
    plain_margins = _validate(plain, [()], examples, folds)[()]
    if chain := _clearly_better(plain, plain_margins, examples, folds):
        return _fit_chains(plain, [chain], examples)[chain]
    if len(examples.raw) >= max(_COMPACT_FROM_ROWS, 10 * plain.width):
        return _compact_if_free(plain, plain_margins, examples, folds)
    return plain


def _clearly_better(
    plain: Space, plain_margins: Floats, examples: Examples, folds: list[Indices]
) -> Chain:
    """The chain whose gain is the surest, or the empty one."""
    if np.mean(plain_margins <= 0) <= _LEAST_ERROR:
        return ()
    best: Chain = ()
    best_gain, baseline = _LEAST_GAIN, _soft_hits(plain_margins)
    for chain, margins in _validate(plain, _candidates(plain, examples), examples, folds).items():
        gains = _soft_hits(margins) - baseline
        sure_gain = gains.mean() - _STANDARD_ERRORS * gains.std() / math.sqrt(len(gains))
        if sure_gain > best_gain:
            best, best_gain = chain, sure_gain
    return best


def _candidates(plain: Space, examples: Examples) -> list[Chain]:
    chains: list[Chain] = []
    # In a plane, damping one direction leaves a line, on which classes that turn will collide.
    if plain.width > 2:
        chains += [("weighted",), ("discriminant",), ("weighted", "discriminant")]
    if not plain.unit_length and reshaping.heavy_tailed(plain, examples).any():
        chains += [("log", *chain) for chain in [(), *chains]]
    return chains


def _compact_if_free(
    plain: Space, plain_margins: Floats, examples: Examples, folds: list[Indices]
) -> Space:
    """The compact space, if it halves the width and leaves the neighbours as they were."""
    chain = ("compact",)
    compact = _fit_chains(plain, [chain], examples)[chain]
    if 2 * compact.width > plain.width:
        return plain
    margins = _validate(plain, [chain], examples, folds)[chain]
    loss = np.mean(_soft_hits(plain_margins) - _soft_hits(margins))
    return compact if loss < 0.002 else plain


def _folds(examples: Examples) -> Iterator[Indices]:
    """Rows to hold out in turn, evenly from each class. A class's only row is never among them."""
    rows, sizes = examples.shuffled_rows(), np.bincount(examples.codes)
    rows = rows[sizes[examples.codes[rows]] > 1]
    if np.count_nonzero(sizes > 1) < 2:
        return
    rows = rows[np.argsort(examples.codes[rows], kind="stable")]
    count = max(_FOLDS, len(rows) // _JUDGED_ROWS)
    for fold in range(min(count, len(rows), math.ceil(count * _JUDGED_ROWS / len(rows)))):
        yield rows[fold::count]


def _fit_chains(plain: Space, chains: list[Chain], examples: Examples) -> dict[Chain, Space]:
    """A space for each chain, and for each of its beginnings, which chains share."""
    spaces: dict[Chain, Space] = {(): plain}
    for chain in chains:
        for steps in (chain[: end + 1] for end in range(len(chain))):
            if steps not in spaces:
                space = reshaping.STEPS[steps[-1]](spaces[steps[:-1]], examples)
                spaces[steps] = replace(space, name="+".join(steps))
    return spaces


def _validate(
    plain: Space, chains: list[Chain], examples: Examples, folds: list[Indices]
) -> dict[Chain, Floats]:
    """For each chain, the margins of the held-out rows in a space fitted without them."""
    margins: dict[Chain, list[Floats]] = {chain: [] for chain in chains}
    for fold in folds:
        held, rest = examples[fold], examples[np.delete(np.arange(len(examples.raw)), fold)]
        spaces = _fit_chains(plain, chains, rest)
        for chain in chains:
            base, queries = spaces[chain].transform(rest.raw), spaces[chain].transform(held.raw)
            margins[chain].append(class_margins(base, rest.codes, queries, held.codes))
    return {chain: np.concatenate(parts) for chain, parts in margins.items()}


def _soft_hits(margins: Floats) -> Floats:
    """Hits and misses, with near ones counted in part, which steadies a small seed's verdict.

    Margins count relative to their own spread, so a space gains nothing by merely inflating them.
    """
    spread = _SOFTNESS * np.sqrt(np.mean(np.square(margins)))
    return (1 + np.tanh(0.85 * margins / (spread or 1))) / 2


def class_margins(base: Vectors, codes: Indices, queries: Vectors, truth: Indices) -> Floats:
    """From -1 to 1, how much nearer each query is to its own class than to any other.

    The distance to a class is the mean of those to its two nearest rows, or to its only one.
    """
    lengths, margins = np.einsum("ij,ij->i", base, base), np.empty(len(queries))
    for start in range(0, len(queries), 256):
        block = slice(start, start + 256)
        _margins(
            queries[block], lengths, queries[block] @ base.T, codes, truth[block], margins[block]
        )
    return margins


@kernel
def _margins(
    queries: Vectors, lengths: Floats, dots: Floats, codes: Indices, truth: Indices, out: Floats
) -> None:
    classes = codes.max() + 1
    for row in range(len(queries)):
        first, second = np.full(classes, np.inf), np.full(classes, np.inf)
        own_length = np.sum(queries[row] ** 2)
        for other, code in enumerate(codes):
            square = max(own_length + lengths[other] - 2 * dots[row, other], 1e-12)
            if square < second[code]:
                first[code], second[code] = min(first[code], square), max(first[code], square)
        distances = np.sqrt(first) + np.sqrt(np.where(second < np.inf, second, first))
        own, distances[truth[row]] = distances[truth[row]], np.inf
        out[row] = (distances.min() - own) / (distances.min() + own)
