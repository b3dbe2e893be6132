"""The answers that were served of late, so that a late true label is scored against its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cercano.support.arrays import Floats, Indices, SampleId
from cercano_connectors.codecs import TrueLabel

SLOTS = 1 << 21  # of 8 bytes; an answer takes three
_CODE = np.uint64(0xFFFF)  # a slot's low bits hold the label's code, and the rest its key's
_ODD = np.uint64(0x9E3779B97F4A7C15)

Keys = NDArray[np.uint64]


class Answers(NamedTuple):
    raw: Floats
    ids: Sequence[SampleId | None]
    sources: Sequence[Any]  # the four columns of a `Source`
    names: Sequence[str]
    codes: Indices  # into `names`


class Served:
    """A hash table of fixed size, in which a new answer overwrites an old one at random."""

    def __init__(self) -> None:
        self._slots = np.zeros(SLOTS, np.uint64)
        self._codes: dict[str, int] = {}

    def note(self, answers: Answers) -> None:
        if len(self._codes) + len(answers.names) > _CODE:
            self._slots[:], self._codes = 0, {}
        codes = [self._codes.setdefault(name, len(self._codes)) for name in answers.names]
        served = np.array(codes, np.uint64)[answers.codes]
        for keys in _keys(answers.raw, answers.ids, answers.sources):
            self._slots[_slot(keys)] = keys & ~_CODE | served

    def find(self, labels: Sequence[TrueLabel]) -> list[str | None]:
        """By source, or else by id and features. Features alone count if a label has neither."""
        raw, ids = np.array([each.raw for each in labels]), [each.id for each in labels]
        sources = np.array([each.source or (-1,) * 4 for each in labels]).T
        has_source, has_id = sources[0] >= 0, np.array([each is not None for each in ids])
        names, found = list(self._codes), [each.guess for each in labels]
        usable = has_source, has_id, ~(has_source | has_id)
        for keys, is_usable in zip(_keys(raw, ids, sources), usable, strict=True):
            held = self._slots[_slot(keys)]
            for row in np.flatnonzero(is_usable & (held ^ keys <= _CODE) & (held > 0)).tolist():
                found[row] = found[row] or names[int(held[row] & _CODE)]
        return found


def _keys(raw: Floats, ids: Sequence[SampleId | None], sources: Any) -> tuple[Keys, Keys, Keys]:
    cells = (raw.astype(np.float32) + np.float32(0)).view(np.uint32)  # the sum turns -0 into 0
    by_row = _mixed(cells @ (_mixed(np.arange(raw.shape[1], dtype=np.uint64)) | np.uint64(1)))
    names = np.fromiter(map(hash, map(str, ids)), np.int64, len(ids)).view(np.uint64)
    by_source = np.zeros(len(ids), np.uint64)
    for column in sources:
        by_source = _mixed(by_source + np.asarray(column).astype(np.uint64))
    return by_source, _mixed(by_row + names), by_row


def _mixed(keys: Keys) -> Keys:
    keys = (keys + np.uint64(1)) * _ODD
    return (keys ^ keys >> np.uint64(32)) * _ODD


def _slot(keys: Keys) -> Keys:
    return (keys >> np.uint64(40)) % np.uint64(SLOTS)
