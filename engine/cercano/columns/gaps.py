"""What can stand in a gap of the raw matrix, for those who must use the row all the same."""

import numpy as np

from cercano.columns.column import NEITHER, UNSEEN
from cercano.columns.columns import Columns
from cercano.support.arrays import Floats, Mask

_NO_LEVEL = {"category": UNSEEN, "boolean": NEITHER}
_DONORS = 5


def neutral_row(raw: Floats, columns: Columns) -> Floats:
    """Each number's median, and for any other column a value that favours no level."""
    medians = np.ma.median(np.ma.masked_invalid(raw), axis=0).filled(0)
    pairs = zip(columns.used, medians, strict=True)
    return np.array([_NO_LEVEL.get(column.kind, median) for column, median in pairs])


def without_gaps(raw: Floats, columns: Columns) -> Floats:
    gaps = np.isnan(raw)
    return np.where(gaps, neutral_row(raw, columns), raw) if gaps.any() else raw


def omitted_zeros(raw: Floats, columns: Columns) -> Mask:
    """The columns whose gaps are zeros that a sparse sample leaves out. Rows are in time order.

    Such a column is never given as 0. It is a flag or a count, or is mostly absent even between
    its first row and its last, which a sensor that starts late, stops or stutters is not.

    >>> gap = np.nan
    >>> raw = np.array([[1, 0.3, 21.5], [gap, gap, 20.5], [gap, gap, gap], [2, 0.6, gap]])
    >>> omitted_zeros(raw, Columns.numbered(3)).tolist()
    [True, True, False]
    """
    absent = np.isnan(raw)
    span = len(raw) - absent.argmin(axis=0) - absent[::-1].argmin(axis=0)
    given = (~absent).sum(axis=0)
    scattered = (given <= span / 2) | ((given == 1) & absent.any(axis=0))
    whole = (absent | ((raw >= 1) & (raw == np.round(raw)))).all(axis=0)
    counts = whole & (raw == 1).any(axis=0) & absent.any(axis=0)
    flags = (absent | (raw == 1)).all(axis=0)
    numeric = np.array([column.kind != "category" for column in columns.used])
    return numeric & (raw != 0).all(axis=0) & (scattered | counts | flags)


class GapFiller:
    """Fills a gap with 0 where that is what it means, and a number's from the most similar rows.

    A median would pull every class towards the middle, and self-labelling would follow it there.

    >>> known = np.repeat([[1.0, 10.0], [9.0, 90.0]], 5, axis=0)
    >>> GapFiller(known, Columns.numbered(2))(np.array([[8.0, np.nan]])).tolist()
    [[8.0, 90.0]]
    """

    @np.errstate(all="ignore")  # a row with an infinite value is refused later, by name
    def __init__(self, known: Floats, columns: Columns) -> None:
        zeros = omitted_zeros(known, columns)
        self._stand_ins = np.where(zeros, 0, neutral_row(known, columns))
        donors = np.where(np.isnan(known), self._stand_ins, known)
        numbers = np.array([column.kind == "number" for column in columns.used])
        self._places = np.flatnonzero(numbers & ~zeros & (np.ptp(donors, axis=0) > 0))
        self._donors = donors[:, self._places]
        self._weights = 1 / self._donors.var(axis=0)

    def __call__(self, raw: Floats) -> Floats:
        gaps = np.isnan(raw)
        return self._filled(raw, gaps) if np.count_nonzero(gaps) else raw

    @np.errstate(all="ignore")
    def _filled(self, raw: Floats, gaps: Mask) -> Floats:
        filled, wanted = np.where(gaps, self._stand_ins, raw), gaps[:, self._places]
        for row in np.flatnonzero(wanted.any(axis=1)):
            lacks = wanted[row]
            squares = (self._donors - filled[row, self._places]) ** 2 * (self._weights * ~lacks)
            nearest = self._donors[np.argsort(squares.sum(axis=1), kind="stable")[:_DONORS]]
            filled[row, self._places[lacks]] = nearest[:, lacks].mean(axis=0)
        return filled
