"""How well the model did on true labels, before it learned them."""

import threading
from collections import deque
from collections.abc import Collection
from functools import cached_property
from typing import Any

from cercano_connectors.monitoring import catalogue
from cercano_connectors.monitoring.catalogue import ACCURACY_WINDOW, Readings

MAX_UNSCORED = 50_000


class Scorecard:
    """The loop only queues labels. The reader's thread imports River and computes the scores."""

    def __init__(self) -> None:
        self._unscored: deque[tuple[str, str, bool]] = deque(maxlen=MAX_UNSCORED)
        self._changes: catalogue.Series = {("down",): 0, ("up",): 0}
        self._windows: dict[str, Any] = {}
        self._lock = threading.Lock()

    def add(self, truth: str, predicted: str, random: bool) -> None:
        self._unscored.append((truth, predicted, random))

    def readings(self, classes: Collection[str]) -> Readings:
        with self._lock:
            for _ in range(len(self._unscored)):
                self._score(*self._unscored.popleft())
            readings: Readings = {catalogue.ACCURACY_CHANGES: dict(self._changes)}
            if not self._windows:
                return readings
            windows = self._windows.items()
            matrix = self._windows["all"].cm
            hits = {label: matrix.true_positives(label) for label in classes}
            return readings | {
                catalogue.ACCURACY: {(sample,): window.get() for sample, window in windows},
                catalogue.SCORED: {(sample,): window.cm.n_samples for sample, window in windows},
                catalogue.PRECISION: _shares(hits, matrix.sum_col),
                catalogue.RECALL: _shares(hits, matrix.sum_row),
            }

    def _score(self, truth: str, predicted: str, random: bool) -> None:
        for sample in ("all", "random") if random else ("all",):
            if sample not in self._windows:
                from river import metrics, utils

                self._windows[sample] = utils.Rolling(metrics.Accuracy, ACCURACY_WINDOW)
            self._windows[sample].update(truth, predicted)
        before = self._detector.estimation
        self._detector.update(int(truth == predicted))
        if self._detector.drift_detected:
            self._changes[("down",) if self._detector.estimation < before else ("up",)] += 1

    @cached_property
    def _detector(self) -> Any:
        from river import drift

        return drift.ADWIN()


def _shares(hits: dict[str, float], totals: dict[str, float]) -> catalogue.Series:
    return {(label,): right / totals[label] for label, right in hits.items() if totals.get(label)}
