"""Noticing that true labels have begun to contradict what the classes were taken to be."""

import math
from typing import Any, NamedTuple

import numpy as np

from cercano.support.arrays import Floats, Indices, Mask
from cercano.support.jit import kernel

_EVIDENCE_NEEDED = 11.0  # log-odds: by chance, less than once in 60,000 true labels
_ERRORS_AFTER_CHANGE = 0.9
_PRIOR_ERRORS, _PRIOR_LABELS, _LABELS_REMEMBERED = 0.3, 6, 300
_LEAST_ERRORS = 0.1  # assumed, since the labels that people send may turn to harder samples
_NO_CHANGE = np.iinfo(np.int64).max


class Record(NamedTuple):
    """How true labels have borne out verdicts, as CUSUM tests: row 0 for all, then one a class."""

    error_rates: Floats
    labels: Floats
    evidence: Floats  # that nearly all verdicts have become wrong
    since: Indices  # the place in the stream of the first label behind that evidence

    @classmethod
    def blank(cls, classes: int) -> "Record":
        rates, labels = (np.full(classes + 1, x, float) for x in (_PRIOR_ERRORS, _PRIOR_LABELS))
        return cls(rates, labels, np.zeros(classes + 1), np.zeros(classes + 1, np.int64))

    def widened(self, new_classes: int) -> "Record":
        pairs: Any = zip(self, Record.blank(new_classes - 1), strict=True)
        return Record(*(np.concatenate(pair) for pair in pairs))

    def changes(self, verdicts: Indices, truth: Indices, born: Indices) -> dict[int, int]:
        """Take in true labels. Returns the classes that they show to have changed, and since when.

        A verdict of -1 is none.
        """
        starts = _weigh(self, verdicts, verdicts != truth, born)
        starts = np.minimum(starts[1:], starts[0])
        return {int(code): int(starts[code]) for code in np.flatnonzero(starts < _NO_CHANGE)}


@kernel
def _weigh(record: Record, verdicts: Indices, wrong: Mask, born: Indices) -> Indices:
    starts = np.full(len(record.labels), _NO_CHANGE)
    for row in np.flatnonzero(verdicts >= 0):
        for test in (0, verdicts[row] + 1):
            if record.evidence[test] == 0 or born[row] < record.since[test]:
                record.since[test] = born[row]
            usual = min(0.8, max(_LEAST_ERRORS, record.error_rates[test]))
            after = _ERRORS_AFTER_CHANGE
            odds = after / usual if wrong[row] else (1 - after) / (1 - usual)
            evidence = max(0.0, record.evidence[test] + math.log(odds))
            # Errors that may be part of a change must not pass for the usual rate.
            if evidence < _EVIDENCE_NEEDED / 3:
                labels = record.labels[test] = min(record.labels[test] + 1, _LABELS_REMEMBERED)
                record.error_rates[test] += (wrong[row] - record.error_rates[test]) / labels
            # A change of all classes costs every old anchor, and so needs more evidence.
            if evidence > _EVIDENCE_NEEDED * (1.5 if test == 0 else 1):
                starts[test], evidence = min(starts[test], record.since[test]), 0.0
            record.evidence[test] = evidence
    return starts
