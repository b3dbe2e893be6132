"""How features vary within and between classes, and the directions in which they vary most."""

from typing import NamedTuple, Self

import numpy as np

from cercano.support.arrays import Floats, Indices


class Scatter(NamedTuple):
    """Factors of the scatter matrices: S_w is withinᵀ within, and S_b is betweenᵀ between."""

    within: Floats  # each row less its class's mean
    between: Floats  # each class's mean less the whole mean, times the root of its size

    @classmethod
    def of(cls, values: Floats, codes: Indices) -> Self:
        _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        centred = values - values.mean(axis=0)
        starts = np.cumsum(sizes) - sizes
        means = np.add.reduceat(centred[np.argsort(codes, kind="stable")], starts) / sizes[:, None]
        return cls(centred - means[codes], means * np.sqrt(sizes)[:, None])

    def sums_of_squares(self) -> tuple[Floats, Floats]:
        """The diagonals of S_w and S_b."""
        return np.square(self.within).sum(axis=0), np.square(self.between).sum(axis=0)

    def anova_f(self) -> Floats:
        """Each feature's F statistic; 0 for a constant one."""
        (within, between), classes = self.sums_of_squares(), len(self.between)
        ratio = between / np.maximum(within, 1e-12 * between + 1e-30)
        return ratio * max(len(self.within) - classes, 1) / max(classes - 1, 1)


def principal_axes(values: Floats) -> tuple[Floats, Floats]:
    """The sums of squares along the axes that the rows span, largest first, and those as columns.

    The rows are not centred. The smaller of the two Gram matrices is the one decomposed.
    """
    wide = values.shape[1] > len(values)
    squares, axes = np.linalg.eigh(values @ values.T if wide else values.T @ values)
    spanned = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1]
    squares, axes = squares[spanned], axes[:, spanned]
    return squares, values.T @ axes / np.sqrt(squares) if wide else axes
