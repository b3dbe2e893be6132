"""The cheap steps among which the default chooses. They need NumPy alone.

A seed shows only where the classes differ today. So the steps that use labels damp the other
directions and never drop them: classes drift into them, and novel samples show there.
"""

from dataclasses import replace

import numpy as np

from cercano.arrays import Floats, Mask
from cercano.space.examples import Examples
from cercano.space.features import NO_LEVEL
from cercano.space.projection import Projection, as_float32
from cercano.space.scatter import Scatter, principal_axes
from cercano.space.space import Space

_FITTED_ROWS = 4000
_HEAVY_KURTOSIS = 4  # a Gaussian's is 3
_LEAST_WEIGHT = 0.15
_DAMPING = 0.3  # of the directions in which the class means do not differ
_LEAST_SHRINKAGE = 0.05
_MOST_RESHAPED = 128  # directions
_KEPT_VARIANCE = 0.995
_CHANCE = 1.0


def heavy_tailed(space: Space, examples: Examples) -> Mask:
    values = examples.sample(_FITTED_ROWS).labelled_values(space)
    squares = np.square(values - values.mean(axis=0))
    heavy = np.square(squares).mean(axis=0) > _HEAVY_KURTOSIS * np.square(squares.mean(axis=0))
    two_valued = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
    return heavy & ~two_valued & (space.features.level == NO_LEVEL)


def log(space: Space, examples: Examples) -> Space:
    """Compress heavy tails with asinh: linear around the median, logarithmic far from it."""
    if space.unit_length:
        raise ValueError("the space 'log' does not go with the cosine metric")
    bent = heavy_tailed(space, examples)
    values = examples.sample(_FITTED_ROWS).labelled_values(space)[:, bent]
    gain, weight = space.features.gain.copy(), space.features.weight.copy()
    knee = np.abs(values).mean(axis=0) / 2
    gain[bent] *= weight[bent] / knee
    weight[bent] = 1 / np.arcsinh(values / knee).std(axis=0)
    return replace(space, features=replace(space.features, gain=gain, bent=bent, weight=weight))


def weighted(space: Space, examples: Examples) -> Space:
    """Weigh each feature by the share of its variance that the classes explain."""
    examples = examples.sample(_FITTED_ROWS)
    scatter = Scatter.of(examples.labelled_values(space), examples.codes)
    rows, groups = len(scatter.within), max(len(scatter.between) - 1, 1)
    excess = groups * np.maximum(scatter.anova_f() - 1, 0)
    # Adding what chance alone gives keeps a small seed from deciding much.
    explained = excess / (excess + rows) + _CHANCE * np.sqrt(2 * groups) / rows
    weight = np.maximum(np.sqrt(explained / explained.max()), _LEAST_WEIGHT)
    return replace(space, features=replace(space.features, weight=space.features.weight * weight))


def discriminant(space: Space, examples: Examples) -> Space:
    """Make the classes round, and damp the directions in which their means do not differ."""
    examples = examples.sample(_FITTED_ROWS)
    values = examples.labelled_values(space)
    within, between = Scatter.of(values, examples.codes)
    if not within.any():
        return space
    axes = principal_axes(values - values.mean(axis=0))[1][:, : _MOST_RESHAPED + len(between)]
    shrinkage = max(ledoit_wolf_shrinkage(within), _LEAST_SHRINKAGE)
    squares, rounded = np.linalg.eigh((inside := within @ axes).T @ inside)
    # Variances are relative to their mean, and `beyond` is that of the directions past `axes`.
    mean, others = np.square(within).sum() / len(axes), len(axes) - len(squares)
    beyond = max(len(axes) - squares.sum() / mean, 0) / max(others, 1)
    whitening = (rounded / np.sqrt(shrinkage + (1 - shrinkage) * squares / mean)) @ rounded.T
    whitening *= np.sqrt(shrinkage + (1 - shrinkage) * beyond)
    telling, same = principal_axes(between @ axes @ whitening)[1], np.eye(len(squares))
    change = whitening @ (same + (1 / _DAMPING - 1) * telling @ telling.T) - same
    return replace(space, projection=Projection(as_float32(axes), as_float32(change @ axes.T)))


def compact(space: Space, examples: Examples) -> Space:
    """Fold the directions with next to no variance into one, which makes search faster."""
    squares, axes = principal_axes(examples.sample(_FITTED_ROWS).labelled_values(space))
    if not len(squares):
        return space
    kept = np.searchsorted(np.cumsum(squares), _KEPT_VARIANCE * squares.sum()) + 1
    return replace(space, projection=Projection(as_float32(axes[:, :kept]), residual=True))


def ledoit_wolf_shrinkage(centred: Floats) -> float:
    """How far to move the rows' covariance towards a sphere, by Ledoit and Wolf's estimate."""
    rows, width = centred.shape
    gram = centred @ centred.T if width > rows else centred.T @ centred
    size = np.square(gram).sum() / rows**2
    noise = (np.square(np.square(centred).sum(axis=1)).mean() - size) / rows
    from_sphere = size - (np.trace(gram) / rows) ** 2 / width
    return float(noise / from_sphere) if from_sphere > max(noise, 0) else 1.0


STEPS = {"log": log, "weighted": weighted, "discriminant": discriminant, "compact": compact}
