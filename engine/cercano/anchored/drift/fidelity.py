"""Judging whether modes can stand for the classes."""

import numpy as np

from cercano.anchored.drift.modes import Modes, squares_to_modes
from cercano.support.arrays import Floats, Indices, Mask, Vectors

FAITHFUL = 0.76  # modes of less fidelity would lead the classes astray
_DEEP, _MOST_WRONG = 8.0, 0.1
_LUCK = 4  # rows that a small seed may have right, or wrong, by chance
_MOST_DOUBT = 0.13
_FEATURES_COMPARED = 64


def fidelity(modes: Modes, vectors: Vectors, codes: Indices, kin: Mask) -> float:
    """The share of rows that the modes label right, less doubts that the classes are round clouds.

    `kin` marks which of each row's nearest neighbours are of its class.
    """
    squares = squares_to_modes(vectors, modes.centres, modes.precision())
    is_own = modes.codes == codes[:, None]
    homes = np.where(is_own, squares, np.inf).argmin(axis=1)
    # Without the row itself, the centre of its mode would lie this much further off.
    sizes = np.bincount(homes)[homes]
    squares[np.arange(len(homes)), homes] *= (sizes / np.maximum(1, sizes - 1)) ** 2
    width = vectors.shape[1]
    costs = squares / modes.spreads + width * np.log(modes.spreads) - 2 * np.log(modes.shares)
    misses = np.where(is_own, costs, np.inf).min(axis=1) - costs.min(axis=1)

    # A few rows deep inside another class tell of wrong labels, not of poor modes.
    deep = ~kin.any(axis=1) & (misses > _DEEP * max(1, width / 4))
    right, judged = (misses == 0).sum(), len(codes) - min(deep.sum(), _MOST_WRONG * len(codes))
    offsets = (vectors - modes.centres[homes])[misses == 0]
    doubts = (
        2 * max(0, kin[:, :1].sum() - right - _LUCK) / len(codes),  # neighbours do better
        min(_MOST_DOUBT, 3 * _correlation(offsets, len(modes.codes))),  # the clouds are stretched
        min(_MOST_DOUBT, 0.03 * modes.dimensions[0] / len(codes)),  # few rows always look round
    )
    return float(right / (judged + _LUCK) - sum(doubts))


def _correlation(offsets: Floats, clouds: int) -> float:
    """The mean squared correlation of two features within the clouds, beyond that of chance."""
    offsets = offsets[:, (offsets != offsets[:1]).any(axis=0)][:, :_FEATURES_COMPARED]
    if (width := offsets.shape[1]) < 2:
        return 0.0
    squares = np.corrcoef(offsets.T) ** 2
    pairs = width * (width - 1) / 2
    by_chance = (1 + 3 * np.sqrt(2 / pairs)) / max(1, len(offsets) - clouds)  # three deviations up
    return max(0.0, (squares.sum() - width) / (2 * pairs) - by_chance)
