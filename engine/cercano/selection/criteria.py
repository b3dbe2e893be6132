"""How well a subset of features separates the classes. A higher score is always better."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from cercano.selection.leave_one_out import LeaveOneOut
from cercano.space.scatter import Scatter
from cercano.support.arrays import Floats, Indices

MOST_IN_A_MATRIX = 5000  # features
_RIDGE = 1e-8  # of each feature's variance: collinear features add nothing, and break nothing


class Criterion(Protocol):
    """Scores all the subsets that are one step from a given one, since that shares most work."""

    width: int  # the features to choose from
    monotone: bool  # no added feature lowers the score
    affordable: int  # subsets that an exact search may score

    def adding(self, subset: Indices, candidates: Indices) -> Floats:
        """The score of `subset` with each one of the `candidates`."""

    def removing(self, subset: Indices) -> Floats:
        """The score of `subset` without each one of its features."""


class _FromScatter:
    monotone = True
    affordable = 2_000_000

    def __init__(self, values: Floats, codes: Indices) -> None:
        self.width = values.shape[1]
        self._scatter = Scatter.of(values, codes)
        self._within, self._between = self._scatter.sums_of_squares()
        total = self._within + self._between
        self._ridge = _RIDGE * np.where(total > 0, total, 1)


class Anova(_FromScatter):
    """The sum of the features' ANOVA F."""

    def __init__(self, values: Floats, codes: Indices) -> None:
        super().__init__(values, codes)
        self._f = self._scatter.anova_f()

    def adding(self, subset: Indices, candidates: Indices) -> Floats:
        return self._f[subset].sum() + self._f[candidates]

    def removing(self, subset: Indices) -> Floats:
        return self._f[subset].sum() - self._f[subset]


class TraceRatio(_FromScatter):
    """tr S_b / tr S_w."""

    monotone = False

    def adding(self, subset: Indices, candidates: Indices) -> Floats:
        between, within = self._between, self._within + self._ridge
        return (between[subset].sum() + between[candidates]) / (
            within[subset].sum() + within[candidates]
        )

    def removing(self, subset: Indices) -> Floats:
        between, within = self._between[subset], (self._within + self._ridge)[subset]
        return (between.sum() - between) / (within.sum() - within)


class _FromInverse(_FromScatter):
    """One inverse of the subset's matrix gives all steps from it, by Schur's complement."""

    def __init__(self, values: Floats, codes: Indices) -> None:
        super().__init__(values, codes)
        if self.width > MOST_IN_A_MATRIX:
            raise ValueError(
                f"this criterion takes {MOST_IN_A_MATRIX:,} features at most, "
                f"not {self.width:,}: use loo or anova"
            )
        within, self._means = self._scatter
        self._s_w = within.T @ within + np.diag(self._ridge)


class Hotelling(_FromInverse):
    """tr S_w⁻¹S_b."""

    def adding(self, subset: Indices, candidates: Indices) -> Floats:
        slopes, unexplained = _regress(self._s_w, subset, candidates)
        news = self._means[:, candidates] - self._means[:, subset] @ slopes
        return self._trace(subset)[0] + np.square(news).sum(axis=0) / unexplained

    def removing(self, subset: Indices) -> Floats:
        trace, shares = self._trace(subset)
        return trace - shares

    def _trace(self, subset: Indices) -> tuple[float, Floats]:
        """The subset's score, and what each feature adds to the others."""
        means, inverse = self._means[:, subset], np.linalg.inv(self._s_w[np.ix_(subset, subset)])
        solved = means @ inverse
        return float(np.sum(solved * means)), np.square(solved).sum(axis=0) / inverse.diagonal()


class Determinant(_FromInverse):
    """log |S| / |S_w|. Wilks' Λ is the reciprocal of that ratio, so it chooses alike."""

    def __init__(self, values: Floats, codes: Indices) -> None:
        super().__init__(values, codes)
        self._s = self._s_w + self._means.T @ self._means

    def adding(self, subset: Indices, candidates: Indices) -> Floats:
        total, within = (_regress(matrix, subset, candidates)[1] for matrix in (self._s, self._s_w))
        return self.score(subset) + np.log(total / within)

    def removing(self, subset: Indices) -> Floats:
        block = np.ix_(subset, subset)
        total, within = (np.linalg.inv(matrix[block]).diagonal() for matrix in (self._s, self._s_w))
        return self.score(subset) + np.log(total / within)

    def score(self, subset: Indices) -> float:
        block = np.ix_(subset, subset)
        return np.linalg.slogdet(self._s[block])[1] - np.linalg.slogdet(self._s_w[block])[1]


def wilks_lambda(values: Floats, codes: Indices) -> float:
    """|S_w| / |S|: near 0 where the class means differ, and 1 where they do not."""
    return float(np.exp(-Determinant(values, codes).score(np.arange(values.shape[1]))))


def _regress(matrix: Floats, subset: Indices, candidates: Indices) -> tuple[Floats, Floats]:
    """Each candidate's slopes on the subset, and the sum of squares that those leave."""
    cross = matrix[np.ix_(subset, candidates)]
    slopes = np.linalg.solve(matrix[np.ix_(subset, subset)], cross)
    whole = matrix[candidates, candidates]
    return slopes, np.maximum(whole - (cross * slopes).sum(axis=0), 1e-14 * whole)


CRITERIA: dict[str, Callable[[Floats, Indices], Criterion]] = {
    "loo": LeaveOneOut,
    "hotelling": Hotelling,
    "determinant": Determinant,
    "wilks": Determinant,
    "trace-ratio": TraceRatio,
    "anova": Anova,
}
