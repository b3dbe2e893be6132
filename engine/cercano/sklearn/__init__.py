"""The learner, editors, condensers and feature selectors as scikit-learn estimators."""

from cercano.sklearn.classifier import CercanoClassifier
from cercano.sklearn.samplers import CondensingSampler, EditingSampler
from cercano.sklearn.selectors import LaplacianSelector, SubsetSelector

__all__ = [
    "CercanoClassifier",
    "CondensingSampler",
    "EditingSampler",
    "LaplacianSelector",
    "SubsetSelector",
]
