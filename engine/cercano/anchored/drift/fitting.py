"""Finding the modes of labelled rows."""

import math

import numpy as np

from cercano.anchored.drift.modes import MOST_PER_CLASS, Modes, precision_of
from cercano.search import nearest_others
from cercano.search.centres import home_cells, k_means, spread_rows
from cercano.support.arrays import Floats, Indices, Vectors

_ROWS_PER_MODE = 3
_ROWS_FITTED = 1500
_ROWS_FITTED_PER_CLASS = 20
_RESTARTS, _ROUNDS = 6, 6
_GLITCH = 10  # times as far from the middle of its class as most rows
_LEAST_VARIANCE = 1e-6
_ROWS_COMPARED = 128


def fit_modes(vectors: Vectors, codes: Indices) -> Modes:
    """The modes of labelled rows."""
    rows = _sample_by_class(vectors, codes)
    counts = np.bincount(codes)
    vectors, codes = vectors[rows], codes[rows]
    # A wrong label would stretch its class over another: leave out rows with no kin nearby.
    kin = codes[nearest_others(vectors, 3)[1]] == codes[:, None]
    among_kin = kin.any(axis=1)
    clouds, classes, counted = [], [], []
    for code in np.unique(codes):
        own = codes == code
        members = vectors[own & among_kin if (own & among_kin).sum() >= _ROWS_PER_MODE else own]
        parts = _clouds(members)
        sizes = np.array([len(part) + 3 for part in parts])
        clouds += parts
        classes += [code] * len(parts)
        counted += list(sizes / sizes.sum() * (counts[code] + 5))
    sizes = np.array([len(cloud) for cloud in clouds])
    scatter = np.array([cloud.var(axis=0, dtype=float) for cloud in clouds]) * sizes[:, None]
    # One made-up row as wide as all the data keeps a seed of single rows from having no width.
    variance = (scatter.sum(axis=0) + 0.01 * vectors.var(axis=0)) / (sizes.sum() - len(sizes) + 0.1)
    variance += _LEAST_VARIANCE
    spreads = ((scatter * precision_of(variance)).mean(axis=1) + 3) / (sizes + 2)
    centres = np.array([cloud.mean(axis=0, dtype=float) for cloud in clouds])
    offsets = np.concatenate(
        [cloud - centre for cloud, centre in zip(clouds, centres, strict=True)]
    )
    dimensions = _effective_width(offsets * np.sqrt(precision_of(variance)))
    shares = np.array(counted) / sum(counted)
    return Modes(centres, spreads, shares, np.array(classes), variance, dimensions)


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
    rows = np.concatenate([rows[offset <= max(limit, offset.min())] for rows, offset in pairs])
    # A whole class may be made of glitches. It gets no mode.
    apart = np.linalg.norm(
        vectors[rows] - np.quantile(vectors[rows], 0.5, axis=0, method="lower"), axis=1
    )
    return rows[apart <= (_GLITCH**3 * np.quantile(apart, 0.5, method="lower") or np.inf)]


def _clouds(vectors: Vectors) -> list[Vectors]:
    """One class cut by k-means into as many clouds as the Bayesian information criterion likes."""
    rows, width = len(vectors), _effective_width(vectors)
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


def _effective_width(vectors: Floats) -> float:
    """How many independent features of equal spread the rows behave like.

    Counted in full, features that are faint or copies of others would cut any cloud to pieces.
    """
    width = vectors.shape[1]
    offsets = (vectors - vectors.mean(axis=0, dtype=float))[
        spread_rows(len(vectors), _ROWS_COMPARED)
    ]
    products = np.einsum("ij,kj->ik", offsets, offsets)
    lengths = products.diagonal()
    if not (crossed := np.square(products).sum() - np.square(lengths).sum()):
        return float(width)
    return float(np.clip(lengths.sum() ** 2 / crossed, min(2, width), width))


def _information_cost(clouds: list[Vectors], rows: int, width: float) -> float:
    scatter = sum(float(np.square(cloud - cloud.mean(axis=0)).sum()) for cloud in clouds)
    choosing = -sum(len(cloud) * math.log(len(cloud) / rows) for cloud in clouds)
    parameters = len(clouds) * (width + 2)  # a centre, a share, and the luck of the best cut
    return (rows * width * math.log(scatter + 1e-9) + parameters * math.log(rows)) / 2 + choosing
