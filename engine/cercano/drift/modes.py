"""A sketch of the classes: each is one round cloud, or a few. These clouds are its modes."""

import math
from typing import NamedTuple

import numpy as np

from cercano.arrays import Floats, Indices, Memberships, Vectors
from cercano.jit import kernel, summing_kernel
from cercano.search import nearest_others
from cercano.search.cells import home_cells, k_means, spread_rows

MOST_PER_CLASS = 4
_ROWS_PER_MODE = 3
_ROWS_FITTED = 1500
_ROWS_FITTED_PER_CLASS = 20
_RESTARTS, _ROUNDS = 6, 6
_GLITCH = 10  # times as far from the middle of its class as most rows
_LEAST_VARIANCE = 1e-6


class Modes(NamedTuple):
    """Gaussians that share their shape: mode m has variance spreads[m] * variance[feature]."""

    centres: Floats  # (modes, features)
    spreads: Floats
    shares: Floats  # of the stream; they sum to 1
    codes: Indices  # the class of each
    variance: Floats  # (features,)

    @property
    def radius(self) -> float:
        """The typical distance from a sample to the centre of its mode."""
        return math.sqrt(self.variance.sum() * (self.spreads * self.shares).sum())

    def select(self, rows: Indices) -> "Modes":
        """A copy with these modes."""
        shares = self.shares[rows] / self.shares[rows].sum()
        variance = self.variance.copy()
        return Modes(self.centres[rows], self.spreads[rows], shares, self.codes[rows], variance)

    def precision(self) -> Floats:
        return precision_of(self.variance)


def fit_modes(vectors: Vectors, codes: Indices) -> tuple[Modes, float]:
    """The modes of labelled rows, and the share of the rows that they label right, each left out."""
    rows = _sample_by_class(vectors, codes)
    counts = np.bincount(codes)
    vectors, codes = vectors[rows], codes[rows]
    # A wrong label would stretch its class over another: leave out rows with no kin nearby.
    among_kin = (codes[nearest_others(vectors, 3)[1]] == codes[:, None]).any(axis=1)
    clouds, classes, shares = [], [], []
    for code in np.unique(codes):
        own = codes == code
        members = vectors[own & among_kin if (own & among_kin).sum() >= _ROWS_PER_MODE else own]
        parts = _clouds(members)
        sizes = np.array([len(part) + 3 for part in parts])
        clouds += parts
        classes += [code] * len(parts)
        shares += list(sizes / sizes.sum() * (counts[code] + 5))
    sizes = np.array([len(cloud) for cloud in clouds])
    scatter = np.array([cloud.var(axis=0, dtype=float) for cloud in clouds]) * sizes[:, None]
    # One made-up row as wide as all the data keeps a seed of single rows from having no width.
    variance = (scatter.sum(axis=0) + 0.01 * vectors.var(axis=0)) / (sizes.sum() - len(sizes) + 0.1)
    variance += _LEAST_VARIANCE
    spreads = ((scatter * precision_of(variance)).mean(axis=1) + 3) / (sizes + 2)
    centres = np.array([cloud.mean(axis=0, dtype=float) for cloud in clouds])
    modes = Modes(centres, spreads, np.array(shares) / sum(shares), np.array(classes), variance)
    return modes, _fidelity(modes, sizes, vectors, codes)


def _sample_by_class(vectors: Vectors, codes: Indices) -> Indices:
    """Enough rows of each class, without the glitches that would swamp any variance."""
    most = max(_ROWS_FITTED_PER_CLASS, _ROWS_FITTED // (codes.max() + 1))
    samples, offsets = [], []
    for code in np.unique(codes):
        rows = np.flatnonzero(codes == code)
        samples.append(rows[np.sort(spread_rows(len(rows), most))])
        middle = np.quantile(vectors[samples[-1]], 0.5, axis=0, method="lower")
        offsets.append(np.linalg.norm(vectors[samples[-1]] - middle, axis=1))
    limit = _GLITCH * np.quantile(np.concatenate(offsets), 0.8) or np.inf
    pairs = zip(samples, offsets, strict=True)
    return np.concatenate([rows[offset <= max(limit, offset.min())] for rows, offset in pairs])


def _clouds(vectors: Vectors) -> list[Vectors]:
    """One class cut by k-means into as many clouds as the Bayesian information criterion likes."""
    rows, width = vectors.shape
    random = np.random.default_rng(0)
    best, best_cost = [vectors], _information_cost([vectors], rows, width)
    for count in range(2, min(MOST_PER_CLASS, rows // _ROWS_PER_MODE) + 1):
        for _ in range(_RESTARTS):
            starts = random.permutation(rows)[:count]
            homes = home_cells(vectors, k_means(vectors, starts, _ROUNDS))
            if np.bincount(homes, minlength=count).min() >= _ROWS_PER_MODE:
                clouds = [vectors[homes == home] for home in range(count)]
                if (cost := _information_cost(clouds, rows, width)) < best_cost:
                    best, best_cost = clouds, cost
    return best


def _information_cost(clouds: list[Vectors], rows: int, width: int) -> float:
    scatter = sum(float(np.square(cloud - cloud.mean(axis=0)).sum()) for cloud in clouds)
    choosing = -sum(len(cloud) * math.log(len(cloud) / rows) for cloud in clouds)
    parameters = len(clouds) * (width + 1)
    return (rows * width * math.log(scatter + 1e-9) + parameters * math.log(rows)) / 2 + choosing


def _fidelity(modes: Modes, sizes: Indices, vectors: Vectors, codes: Indices) -> float:
    squares = squares_to_modes(vectors, modes.centres, modes.precision())
    own = np.where(modes.codes == codes[:, None], squares, np.inf).argmin(axis=1)
    # Without the row itself, the centre of its mode would lie this much further off.
    squares[np.arange(len(own)), own] *= (sizes[own] / np.maximum(1, sizes[own] - 1)) ** 2
    costs = squares / modes.spreads + vectors.shape[1] * np.log(modes.spreads)
    right = modes.codes[(costs - 2 * np.log(modes.shares)).argmin(axis=1)] == codes
    return right.sum() / (len(right) + 3)  # a few rows may all be right by luck


@kernel
def precision_of(variance: Floats) -> Floats:
    """One over each variance, drawn towards their mean so that no quiet feature takes over."""
    return 1 / (0.8 * variance + 0.2 * variance.mean())


@summing_kernel
def weighted_square(vector: Vectors, centre: Floats, precision: Floats) -> float:
    total = 0.0
    for feature in range(len(centre)):
        total += (vector[feature] - centre[feature]) ** 2 * precision[feature]
    return total


@kernel
def squares_to_modes(vectors: Vectors, centres: Floats, precision: Floats) -> Floats:
    squares = np.empty((len(vectors), len(centres)))
    for row in range(len(vectors)):
        for mode in range(len(centres)):
            squares[row, mode] = weighted_square(vectors[row], centres[mode], precision)
    return squares


@kernel
def usual_square(width: int) -> float:
    """A squared distance to a mode's centre, in its spread, that its samples seldom pass."""
    return width + 5 * math.sqrt(2 * width)


def class_posteriors(modes: Modes, vectors: Vectors, classes: int) -> Memberships:
    """How likely each class is for each row, by the modes alone."""
    width = vectors.shape[1]
    costs = squares_to_modes(vectors, modes.centres, modes.precision()) / modes.spreads
    costs += width * np.log(modes.spreads) - 2 * np.log(modes.shares)
    return _pooled_by_class(costs, modes.codes, classes)


@kernel
def _pooled_by_class(costs: Floats, codes: Indices, classes: int) -> Memberships:
    posteriors = np.zeros((len(costs), classes), np.float32)
    for row in range(len(costs)):
        least, total = costs[row].min(), 0.0
        for mode, code in enumerate(codes):
            likelihood = math.exp((least - costs[row, mode]) / 2)
            posteriors[row, code] += likelihood
            total += likelihood
        for code in range(classes):
            posteriors[row, code] /= total
    return posteriors
