"""The learner as a River classifier."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from river import base
from river.utils import dataframe

from cercano import mixed
from cercano.base.classes import label_fault
from cercano.columns import Columns
from cercano.columns.gaps import GapFiller
from cercano.learner import Learner
from cercano.options import Options
from cercano.result import Result
from cercano.support.arrays import Floats, Label

Sample = Mapping[Any, Any]

WARM_UP = 1024  # samples, counted from the first label
# A call to the learner costs much the same for one sample as for this many.
BATCH = 32
# Labels that are learned one by one, in a row, before they too wait for their batch.
BURST = 32


class CercanoClassifier(base.Classifier):
    """Learns from labelled samples, and from unlabelled ones: leave out `y`, or pass None.

    The keywords are those of `Learner.from_seed`, but `missing` is "impute" by default, since
    features may come and go in River. Through the first 1,024 samples the learner starts afresh
    each time their number doubles; that settles its features, their scales, and whether an
    absent one means 0.

    >>> model = CercanoClassifier(k=3)
    >>> model.learn_one({"rpm": 900, "site": "north"}, "fine")
    >>> model.learn_one({"rpm": 400, "site": "south"}, "worn")
    >>> model.learn_one({"rpm": 880, "site": "north"})
    >>> model.predict_one({"rpm": 450, "site": "south"})
    'worn'
    """

    def __init__(self, **options: Any) -> None:
        Options(**options)
        self.options = options
        self._learner: Learner | None = None
        self._keys: list[Hashable] = []  # of the learner's columns
        self._all_numbers = False
        self._fill: Callable[[Floats], Floats] = np.asarray
        self._early: list[tuple[Sample, Label | None]] = []  # emptied when the warm-up ends
        self._restart_at = 1
        self._waiting: list[tuple[Floats, Label | None]] = []
        self._credit = BURST * BATCH  # each sample earns 1; a label learned at once costs BATCH

    @property
    def learner(self) -> Learner | None:
        """The learner behind the model, with all samples so far learned; None before a label."""
        self._flush()
        return self._learner

    def learn_one(self, x: Sample, y: Any = None) -> None:
        label = _as_label(y)
        if self._learner is not None:
            self._queue(self._learner, self._encode(self._learner, x), label)
        if self._warming_up:
            self._warm_up([(dict(x), label)])

    def learn_many(self, X: Any, y: Any = None) -> None:
        """As `learn_one` for each row, but a frame that ends the warm-up is all in the seed."""
        samples = dataframe.into_frame(X).rows(named=True)
        labels = [None] * len(samples) if y is None else _as_labels(y, len(samples))
        if not self._warming_up and (learner := self.learner) is not None:
            mixed.learn(learner, self._encode_all(learner, samples), labels)
        elif len(self._early) + len(samples) > WARM_UP:
            self._warm_up(list(zip(samples, labels, strict=True)))
        else:
            for sample, label in zip(samples, labels, strict=True):
                self.learn_one(sample, label)

    def predict_one(self, x: Sample, **kwargs: Any) -> Any:
        if self._learner is None:
            return None
        result = self._learner.classify(self._encode(self._learner, x))
        return result.classes.item(result.codes[0])

    def predict_proba_one(self, x: Sample, **kwargs: Any) -> dict[Any, float]:
        if self._learner is None:
            return {}
        result = self._learner.classify(self._encode(self._learner, x))
        shares = result.probabilities[0].tolist()
        total = sum(shares)
        return {label: p / total for label, p in zip(result.classes.tolist(), shares, strict=True)}

    def predict_many(self, X: Any) -> Any:
        frame = dataframe.into_frame(X)
        result = self._classify(frame.rows(named=True))
        labels = [None] * len(frame) if result is None else result.labels.tolist()
        return dataframe.to_native_series(labels, name=None, like=frame)

    def predict_proba_many(self, X: Any) -> Any:
        frame = dataframe.into_frame(X)
        if (result := self._classify(frame.rows(named=True))) is None:
            return dataframe.to_native_frame(np.empty((len(frame), 0)), like=frame, columns=[])
        shares = result.probabilities.astype(float)
        shares /= shares.sum(axis=1, keepdims=True)
        return dataframe.to_native_frame(shares, like=frame, columns=result.classes.tolist())

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _warming_up(self) -> bool:
        return self._restart_at <= WARM_UP

    def _classify(self, samples: Sequence[Sample]) -> Result | None:
        if self._learner is None:
            return None
        return self._learner.classify(self._encode_all(self._learner, samples))

    def _queue(self, learner: Learner, raw: Floats, label: Label | None) -> None:
        for cause in learner.columns.faults(raw).values():
            raise ValueError(cause)
        self._waiting.append((raw, label))
        self._credit = min(self._credit + 1, BURST * BATCH)
        unhurried = self._warming_up or self._credit >= BATCH
        if label is not None and (unhurried or label not in learner.classes.tolist()):
            self._credit = max(0, self._credit - BATCH)
            self._flush()
        elif len(self._waiting) >= BATCH:
            self._flush()

    def _flush(self) -> None:
        if self._learner is not None and self._waiting:
            rows, labels = zip(*self._waiting, strict=True)
            self._waiting = []
            mixed.learn(self._learner, np.concatenate(rows), labels)

    def _warm_up(self, arrivals: list[tuple[Sample, Label | None]]) -> None:
        if not self._early and all(label is None for _, label in arrivals):
            return
        has_features = self._learner is not None or any(x for x, _ in arrivals)
        if has_features and len(self._early) + len(arrivals) >= self._restart_at:
            if self._learner is not None:
                self._restart_at *= 2  # a restart that fails is not tried again at each sample
            self._restart([*self._early, *arrivals])
            self._restart_at = 2 ** (len(self._early) + len(arrivals)).bit_length()
        self._early += arrivals
        if not self._warming_up:
            self._early = []

    def _restart(self, history: list[tuple[Sample, Label | None]]) -> None:
        samples, labels = zip(*history, strict=True)
        keys = {str(key): key for key in sorted(set().union(*samples), key=str)}
        table = {name: [sample.get(key) for sample in samples] for name, key in keys.items()}
        # A text that has not varied yet is kept, or a first sample of texts would have no feature.
        columns = Columns.infer(table, use=[name for name in table if _is_one_text(table[name])])
        options, raw = {"missing": "impute", **self.options}, columns.encode(table)
        # The learner passes over an unlabelled row with a gap, and in River every row may have one.
        imputing = options["missing"] == "impute"
        fill = GapFiller(raw[:: len(raw) // WARM_UP or 1], columns) if imputing else self._fill
        self._learner = mixed.start(fill(raw), labels, columns=columns, **options)
        self._fill = fill
        names = [name for name in (*columns.vectors, *columns.names) if name in keys]
        self._keys, self._waiting = [keys[name] for name in names], []
        has_levels = any(column.kind == "category" for column in columns.used)
        self._all_numbers = not (has_levels or columns.vectors)

    def _encode(self, learner: Learner, x: Sample) -> Floats:
        if self._all_numbers:
            with suppress(TypeError, ValueError, OverflowError):
                raw = np.fromiter(map(x.get, self._keys), float, len(self._keys))  # None is NaN
                return self._fill(raw[None])
        return self._encode_all(learner, [x])

    def _encode_all(self, learner: Learner, samples: Sequence[Sample]) -> Floats:
        table = {str(key): [x.get(key) for x in samples] for key in self._keys}
        return self._fill(learner.columns.encode(table))


def _is_one_text(cells: Sequence[Any]) -> bool:
    given = [cell for cell in cells if cell is not None]
    return all(isinstance(cell, str) for cell in given) and len(set(given)) == 1


def _as_label(y: Any) -> Label | None:
    label = y.item() if isinstance(y, np.generic) else y
    if label is None or label != label:
        return None
    if cause := label_fault(label):
        raise ValueError(cause)
    return label


def _as_labels(y: Any, rows: int) -> list[Label | None]:
    series = dataframe.into_series(y)
    if len(series) != rows:
        raise ValueError(f"expected {rows} labels, one a row, not {len(series)}")
    pairs = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return [None if is_null else _as_label(label) for label, is_null in pairs]
