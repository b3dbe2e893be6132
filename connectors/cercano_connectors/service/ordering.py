"""The order in which records of several places are applied. The journal depends on it.

Records go by timestamp, but never ahead of an earlier one of their own place. Within a
millisecond, samples come before true labels, and partitions take turns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from cercano.support.arrays import Indices
from cercano_connectors.log import Headers, Run
from cercano_connectors.service.topics import Topics

_LATEST = 1 << 56
_KINDS = 3


@dataclass(frozen=True)
class Event:
    """Records of one topic that are applied together."""

    topic: str
    partitions: Indices
    offsets: Indices
    timestamps: Indices
    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[Headers | None]


def moment(key: bytes | None) -> int:
    """The timestamp in the key of a record of NAME.sampled."""
    return int.from_bytes((key or b"")[-7:])


def moments(run: Run, topics: Topics) -> Indices:
    """For each record, a number that never falls and by which it is sorted."""
    times = run.timestamps
    if run.place == topics.sampled:  # these stand where their samples stood in the input
        times = list(map(moment, run.keys))
    kind = {topics.sampled: 1, topics.feedback: 2}.get(run.place, 0)
    return np.maximum.accumulate(np.clip(np.array(times, np.int64), 0, _LATEST)) * _KINDS + kind


def merge(parts: Sequence[Indices]) -> Indices:
    """The order of the rows of all parts, laid end to end."""
    turns = [np.arange(len(part)) - np.searchsorted(part, part) for part in parts]
    return np.lexsort((np.concatenate(turns), np.concatenate(parts)))


def events(runs: Sequence[Run], topics: Topics) -> list[Event]:
    """One run a place, as events in the order of their application."""
    runs = sorted(runs, key=lambda run: run.place)
    if len(runs) < 2:
        return [_whole(run) for run in runs]
    parts = [moments(run, topics) for run in runs]
    order = merge(parts)
    owners = np.repeat(np.arange(len(runs)), list(map(len, runs)))[order]
    rows = order.tolist()

    def column(name: str) -> list[Any]:
        joined = list(chain.from_iterable(getattr(run, name) for run in runs))
        return list(map(joined.__getitem__, rows))

    partitions = np.array([run.place.partition for run in runs])[owners]
    numbers = partitions, np.array(column("offsets")), np.array(column("timestamps"))
    columns: list[Any] = [*numbers, column("keys"), column("values"), column("headers")]
    cuts = np.flatnonzero(np.diff(np.concatenate(parts)[order] % _KINDS)) + 1
    return [
        Event(runs[owners[start]].place.topic, *(each[start:end] for each in columns))
        for start, end in pairwise([0, *cuts.tolist(), len(rows)])
    ]


def _whole(run: Run) -> Event:
    numbers = (
        np.full(len(run), run.place.partition),
        np.array(run.offsets),
        np.array(run.timestamps),
    )
    return Event(run.place.topic, *numbers, run.keys, run.values, run.headers)
