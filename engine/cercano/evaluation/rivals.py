"""What a user would train instead of the learner, on the same true labels."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from cercano.columns import Columns
from cercano.columns.gaps import neutral_row
from cercano.evaluation import baselines
from cercano.evaluation.streams import TEACH_EVERY, Feedback
from cercano.support.arrays import Floats, Indices, Vectors

REFITS = 40  # of trees or an SVM over a stream; neighbours are refitted at each delivery
_BLOCK_ROWS = 16_384  # answered at a time, since a category widens a row by its levels
_FAR = 1e12  # deviations; beyond, squared distances would not fit in a float32


@dataclass(frozen=True)
class _Rival:
    name: str
    model: Any  # a scikit-learn classifier, or a number of neighbours
    latest: int | None = None  # the true labels that it is fitted to; by default, all
    most_classes: float = np.inf


_SVM, _TREES = SVC(C=3), ExtraTreesClassifier(40, random_state=0)
_BOOSTING = HistGradientBoostingClassifier(
    max_iter=60, min_samples_leaf=5, early_stopping=False, random_state=0
)
_FROZEN = (
    _Rival("3-NN", 3),
    _Rival("logistic regression", LogisticRegression(max_iter=300)),
    _Rival("SVM", _SVM, latest=10_000),  # its time grows with the square of its rows
    _Rival("extra trees", ExtraTreesClassifier(random_state=0)),
    _Rival("random forest", RandomForestClassifier(random_state=0)),
    _Rival("gradient boosting", _BOOSTING, most_classes=30),  # it grows trees for each class
)
_FROZEN_ON_EMBEDDINGS = (
    _Rival("3-NN", 3),
    _Rival("logistic regression", LogisticRegression(C=30, max_iter=300)),
    _Rival("SVM", SVC(C=10), latest=10_000),
)
_RETRAINED = tuple(
    _Rival(f"{name} on the latest {latest:,} labels", model, latest)
    for name, model, windows in (
        ("5-NN", 5, (50, 300, 3000)),
        ("extra trees", _TREES, (300, 3000)),
        ("SVM", _SVM, (1500,)),
    )
    for latest in windows
)


def run_rivals(
    seed: Floats,
    seed_labels: NDArray[Any],
    stream: Floats,
    truth: NDArray[Any],
    feedback: Feedback | None = None,
    *,
    columns: Columns | None = None,
    metric: str = "euclidean",
    heat_rows: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, NDArray[Any]]:
    """Each rival's labels for the stream, by its name, the most accurate first.

    They are fitted once to the seed, or retrained if `feedback` delivers true labels. In a stream
    longer than `heat_rows`, all answer about so many rows, and only the best of them the rest.

    >>> seed, labels = np.array([[0.0], [9.0]]), np.array(["low", "high"])
    >>> run_rivals(seed, labels, seed + 1, labels)["SVM"].tolist()
    ['low', 'high']
    """
    classes, codes = np.unique(np.concatenate([seed_labels, truth]), return_inverse=True)
    right = codes[len(seed) :]
    known, due = (feedback or Feedback()).deliveries(len(stream))
    columns = columns or Columns.numbered(seed.shape[1])
    course = _Course(
        np.concatenate([seed, stream[known]]),
        np.concatenate([codes[: len(seed)], right[known]]),
        np.concatenate([np.zeros(len(seed), np.int64), due]),
        stream,
        _Encoder(columns, neutral_row(seed, columns), unit_length=metric == "cosine"),
    )
    frozen = _FROZEN_ON_EMBEDDINGS if metric == "cosine" else _FROZEN
    rivals = [x for x in (_RETRAINED if len(known) else frozen) if len(classes) <= x.most_classes]
    rows = np.arange(len(stream))
    # Whole stretches between two deliveries, so that a heat saves refits too.
    heat = rows[rows // TEACH_EVERY % -(-len(rows) // (heat_rows or len(rows))) == 0]
    guesses = {}
    for done, rival in enumerate(rivals, 1):
        guesses[rival.name] = course.answers(rival, heat)
        progress(done / (len(rivals) + 1))
    rivals.sort(key=lambda rival: np.count_nonzero(guesses[rival.name] != right[heat]))
    if len(heat) < len(rows):
        return {rivals[0].name: classes[course.answers(rivals[0], rows)]}
    return {rival.name: classes[guesses[rival.name]] for rival in rivals}


@dataclass(frozen=True)
class _Encoder:
    """Raw rows as a user would prepare them: gaps filled, and a feature for each level."""

    columns: Columns
    neutral: Floats
    unit_length: bool

    def fitted(self, known: Floats) -> Callable[[Floats], Vectors]:
        if self.unit_length:
            return lambda raw: _unit_length(self._features(raw))
        features = self._features(known)
        centre = features.mean(axis=0)
        spread = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), 1)
        return lambda raw: _single(((self._features(raw) - centre) / spread).clip(-_FAR, _FAR))

    def _features(self, raw: Floats) -> Floats:
        raw = np.where(np.isnan(raw), self.neutral, raw)
        counts = np.array([len(column.levels) for column in self.columns.used])
        levels = [raw[:, [at]] == np.arange(counts[at]) for at in np.flatnonzero(counts)]
        return np.hstack([raw[:, counts == 0], *levels]) if levels else raw


@dataclass(frozen=True)
class _Course:
    """A stream, and the true labels in the order of their arrival."""

    raw: Floats
    codes: Indices
    due: Indices  # the stream's rows that are answered before each arrives
    stream: Floats
    encoder: _Encoder

    def answers(self, rival: _Rival, rows: Indices) -> Indices:
        rounds = 1 if isinstance(rival.model, int) else len(self.stream) // (TEACH_EVERY * REFITS)
        step = TEACH_EVERY * max(rounds, 1)
        arrived = np.searchsorted(self.due, rows // step * step, "right")
        counts, starts = np.unique(arrived, return_index=True)
        guesses = []
        for count, answered in zip(counts.tolist(), np.split(rows, starts[1:]), strict=True):
            known = slice(max(0, count - (rival.latest or count)), count)
            encode = self.encoder.fitted(self.raw[known])
            predict = _fit(rival.model, encode(self.raw[known]), self.codes[known])
            for start in range(0, len(answered), _BLOCK_ROWS):
                guesses.append(predict(encode(self.stream[answered[start : start + _BLOCK_ROWS]])))
        return np.concatenate(guesses)


def _fit(model: Any, vectors: Vectors, codes: Indices) -> Callable[[Vectors], Indices]:
    if (codes == codes[0]).all():
        return lambda rows: np.full(len(rows), codes[0])
    if isinstance(model, int):
        return lambda rows: baselines.frozen(vectors, codes, rows, model)
    with warnings.catch_warnings(action="ignore"):  # of few rows a class, or a slow convergence
        predict: Callable[[Vectors], Indices] = clone(model).fit(vectors, codes).predict
    return predict


def _unit_length(features: Floats) -> Vectors:
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return _single(features / np.where(lengths > 0, lengths, 1))


def _single(features: Floats) -> Vectors:
    return np.ascontiguousarray(features, np.float32)
