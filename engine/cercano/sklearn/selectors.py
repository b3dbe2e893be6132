"""The feature selectors as scikit-learn transformers. They standardise for their own use only."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cercano.selection import laplacian, supervised
from cercano.sklearn.labels import labelled_rows
from cercano.support.arrays import Floats, Indices, Mask


class _Selector(SelectorMixin, BaseEstimator):
    def _keep(self, features: Indices) -> Self:
        self.support_ = np.isin(np.arange(self.n_features_in_), features)
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


class LaplacianSelector(_Selector):
    """Selection without labels, by "laplacian", "ls-chnp-rs" or "ls-chnp-be".

    `scores_` holds each feature's Laplacian score: lower is better.

    >>> from sklearn.datasets import load_iris
    >>> LaplacianSelector(clusters=3).fit(load_iris().data).get_support().tolist()
    [False, False, True, True]
    """

    def __init__(
        self,
        method: str = "ls-chnp-rs",
        *,
        clusters: int = 2,
        keep: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.clusters = clusters
        self.keep = keep
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        values = _standardised(validate_data(self, X, dtype=float, ensure_min_samples=2))
        kept = laplacian.select(values, self.method, self.clusters, self.keep, self.random_state)
        self.scores_ = laplacian.laplacian_scores(values)
        return self._keep(kept)


class SubsetSelector(_Selector):
    """Selection with labels, by any search with any criterion.

    Without `keep`, leave-one-out accuracy decides how many features stay. Rows with the label -1
    take no part.

    >>> from sklearn.datasets import load_iris
    >>> SubsetSelector("sffs", "anova", keep=1).fit(*load_iris(return_X_y=True)).get_support(True)
    array([2])
    """

    def __init__(
        self, search: str = "sfs", criterion: str | None = None, *, keep: int | None = None
    ) -> None:
        self.search = search
        self.criterion = criterion
        self.keep = keep

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        known = labelled_rows(y)
        X, y = X[known], y[known]
        check_classification_targets(y)
        values, codes = _standardised(X), np.unique(y, return_inverse=True)[1]
        return self._keep(supervised.select(values, codes, self.search, self.criterion, self.keep))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _standardised(values: Floats) -> Floats:
    return np.asarray(StandardScaler().fit_transform(values))
