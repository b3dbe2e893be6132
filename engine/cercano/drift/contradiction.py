"""Noticing that true labels have begun to contradict what a class was taken to be."""

import math
from typing import Any, NamedTuple

import numpy as np

from cercano.arrays import Floats, Indices, Mask
from cercano.jit import kernel

_EVIDENCE_NEEDED = 11.0  # log-odds: by chance, less than once in 60,000 true labels
_ERRORS_AFTER_CHANGE = 0.95
_PRIOR_ERRORS, _PRIOR_LABELS, _LABELS_REMEMBERED = 0.3, 6, 300


class Record(NamedTuple):
    """For each class, how true labels have borne out the answers that named it: a CUSUM test."""

    error_rates: Floats
    labels: Floats
    evidence: Floats  # that nearly all such answers have become wrong
    since: Indices  # the place in the stream of the first label behind that evidence

    @classmethod
    def blank(cls, classes: int) -> "Record":
        rates, labels = np.full(classes, _PRIOR_ERRORS), np.full(classes, float(_PRIOR_LABELS))
        return cls(rates, labels, np.zeros(classes), np.zeros(classes, np.int64))

    def widened(self, new_classes: int) -> "Record":
        pairs: Any = zip(self, Record.blank(new_classes), strict=True)
        return Record(*(np.concatenate(pair) for pair in pairs))


@kernel
def contradicted(record: Record, answered: Indices, truth: Indices, born: Indices) -> Mask:
    """Take in true labels, and mark the classes that they show to have changed."""
    changed = np.zeros(len(record.labels), np.bool_)
    for row, code in enumerate(answered):
        if code < 0:
            continue
        wrong, usual = code != truth[row], min(0.9, max(0.03, record.error_rates[code]))
        if record.evidence[code] == 0 and not changed[code]:
            record.since[code] = born[row]
        record.since[code] = min(record.since[code], born[row])
        odds = _ERRORS_AFTER_CHANGE / usual if wrong else (1 - _ERRORS_AFTER_CHANGE) / (1 - usual)
        record.evidence[code] = max(0.0, record.evidence[code] + math.log(odds))
        if record.evidence[code] > _EVIDENCE_NEEDED:
            changed[code], record.evidence[code] = True, 0
        # Errors that may be part of a change must not pass for the usual rate.
        if record.evidence[code] < _EVIDENCE_NEEDED / 3:
            record.labels[code] = min(record.labels[code] + 1, _LABELS_REMEMBERED)
            record.error_rates[code] += (wrong - record.error_rates[code]) / record.labels[code]
    return changed
