"""Selection with labels: any search with any criterion, named "search:criterion"."""

import functools
import re
from collections.abc import Callable

import numpy as np

from cercano.selection.criteria import CRITERIA, Criterion
from cercano.selection.leave_one_out import LeaveOneOut
from cercano.selection.searches import SEARCHES, Subsets, plus_take
from cercano.support.arrays import Floats, Indices

MOST_UNASKED = 30  # features kept when no number is asked for


def search_named(name: str) -> Callable[[Criterion, range], Subsets] | None:
    if counts := re.fullmatch(r"plus-([1-9])-take-([1-9])", name):
        return functools.partial(plus_take, plus=int(counts[1]), take=int(counts[2]))
    return SEARCHES.get(name)


def select(
    values: Floats,
    codes: Indices,
    search: str = "sfs",
    criterion: str | None = None,
    keep: int | None = None,
) -> Indices:
    """The chosen features, in their own order. `values` are standardised.

    The criterion is "loo" unless the search needs a monotone one. Without `keep`, the search
    offers a subset of each size, and leave-one-out accuracy picks among those.

    >>> values = np.array([[0, -1.0], [1, -1.1], [0, 1.0], [1, 1.1]])
    >>> select(values, np.array([0, 0, 1, 1]), "sfs", "wilks", keep=1).tolist()
    [1]
    """
    criterion = criterion or ("wilks" if search == "branch-and-bound" else "loo")
    if (run := search_named(search)) is None:
        raise ValueError(f"no search is named {search!r}; there are {', '.join(SEARCHES)}")
    if criterion not in CRITERIA:
        raise ValueError(f"no criterion is named {criterion!r}; there are {', '.join(CRITERIA)}")
    if len(np.unique(codes)) < 2:
        raise ValueError(f"{search} needs labels of more than one class")
    width = values.shape[1]
    require_keep(keep, width)
    sizes = range(keep, keep + 1) if keep else range(1, min(width, MOST_UNASKED) + 1)
    subsets = run(CRITERIA[criterion](values, codes), sizes)
    if keep:
        return subsets[keep]
    judge, rows = LeaveOneOut(values, codes), len(values)
    accuracies = [judge.adding(subset[:-1], subset[-1:])[0] for subset in subsets.values()]
    return subsets[sizes[np.argmax(np.round(np.multiply(accuracies, rows)))]]


def require_keep(keep: int | None, width: int) -> None:
    if keep is not None and not 1 <= keep <= width:
        raise ValueError(f"keep must be from 1 to the {width} features there are, not {keep}")
