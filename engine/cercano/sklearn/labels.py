"""scikit-learn's mark for a row without a label, which is -1."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from cercano.support.arrays import Mask


def labelled_rows(y: NDArray[Any], named: Sequence[NDArray[Any]] = ()) -> Mask:
    """`named` holds the classes that are known already, among which -1 may be."""
    known = ~_is_minus_one(y)
    if named:
        return known | any(_is_minus_one(classes).any() for classes in named)
    if not known.any():
        raise ValueError("y is -1 in every row: at least one class needs a labelled row")
    # One class and unlabelled rows would be nothing to classify, whereas ±1 is a common coding.
    return known | (y[known] == y[known][0]).all()


def _is_minus_one(labels: NDArray[Any]) -> Mask:
    return (labels == -1) | (labels == "-1")
