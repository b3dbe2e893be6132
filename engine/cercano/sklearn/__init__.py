"""The learner, the editors and the condensers as scikit-learn estimators."""

from cercano.sklearn.classifier import CercanoClassifier
from cercano.sklearn.samplers import CondensingSampler, EditingSampler

__all__ = ["CercanoClassifier", "CondensingSampler", "EditingSampler"]
