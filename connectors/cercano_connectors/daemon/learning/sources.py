"""Feedback records as whole true labels: those that name only a source are read from the input."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cercano.support.arrays import Floats, SampleId
from cercano_connectors.codecs import Decoder, Fault, Source, TrueLabel
from cercano_connectors.codecs.faults import Unreadable, shown
from cercano_connectors.daemon.topics import Topics
from cercano_connectors.kafka import Partition, ReadBatch, Scanner

_WORTH_A_SEEK = 2000  # offsets; a shorter gap is quicker to read through


@dataclass
class Resolved:
    """By each record's offset, its labels or its fault."""

    labels: dict[int, list[TrueLabel]] = field(default_factory=dict)
    dead: dict[int, Fault] = field(default_factory=dict)
    has_unwritten: bool = False  # a source lay past the end, where a replay might find a record
    early: list[int] = field(default_factory=list)  # their sources are in an open transaction


class Found(NamedTuple):
    samples: dict[Source, tuple[Floats, SampleId | None]]
    unwritten: set[Source]
    uncommitted: set[Source]


def resolve(batch: ReadBatch, topics: Topics, scanner: Scanner, decoder: Decoder) -> Resolved:
    feedback = decoder.feedback(batch.values, batch.headers, batch.partition.topic)
    sources = {each.source for each in feedback.labels if each.raw is None and each.source}
    found = _look_up(
        {each for each in sources if each.epoch == topics.epoch}, topics, scanner, decoder
    )
    dead = {batch.offsets[record]: fault for record, fault in feedback.dead.items()}
    labels, early = defaultdict(list), []
    for label in feedback.labels:
        offset = batch.offsets[label.record]
        if label.raw is None and label.source in found.uncommitted:
            early.append(offset)
        try:
            labels[offset].append(
                label if label.raw is not None else _completed(label, found, topics)
            )
        except Unreadable as error:
            dead.setdefault(offset, error.fault)
    whole = {at: labels[at] for at in labels if at not in dead}
    return Resolved(whole, dead, bool(found.unwritten), early)


def _completed(label: TrueLabel, found: Found, topics: Topics) -> TrueLabel:
    source, advice = label.source, "send the label with its features"
    if source and source.epoch != topics.epoch:
        raise Unreadable("source_gone", f"{source} is not of today's {topics.input}; {advice}")
    if source is None or source not in found.samples:
        raise Unreadable("source_gone", f"the input has no good sample at {source}; {advice}")
    raw, identity = found.samples[source]
    if None not in (identity, label.id) and str(identity) != str(label.id):
        detail = f"the sample at {source} has the id {shown(identity)}, not {shown(label.id)}"
        raise Unreadable("bad_source", detail)
    if np.isnan(raw).any():
        raise Unreadable("missing_feature", f"the sample at {source} lacks a feature")
    return label._replace(raw=raw, id=identity if label.id is None else label.id)


def _look_up(
    sources: Collection[Source], topics: Topics, scanner: Scanner, decoder: Decoder
) -> Found:
    wanted: dict[Partition, dict[int, list[Source]]] = defaultdict(lambda: defaultdict(list))
    partitions = len(topics.inputs)
    for source in sources:
        if source.partition < partitions:
            wanted[Partition(topics.input, source.partition)][source.offset].append(source)
    stable, bounds = scanner.log.stable_ends(wanted), scanner.log.bounds(wanted)
    samples = {}
    for partition, end in stable.items():
        start = bounds[partition].start
        for first, last in _spans(sorted(at for at in wanted[partition] if start <= at < end)):
            for batch in scanner.scan(partition, first, last + 1):
                # A seek to a compacted offset lands on another record, so offsets are matched.
                rows = [
                    row for row, offset in enumerate(batch.offsets) if offset in wanted[partition]
                ]
                values, headers = (
                    [batch.values[at] for at in rows],
                    [batch.headers[at] for at in rows],
                )
                decoded = decoder.samples(values, None, headers)
                for record, at in enumerate(rows):
                    for source in wanted[partition][batch.offsets[at]]:
                        if (row := decoded.row(record, source.index)) is not None:
                            samples[source] = decoded.raw[row].copy(), decoded.ids[row]
    ends = {partition.number: each.end for partition, each in bounds.items()}
    readable = {partition.number: end for partition, end in stable.items()}
    unwritten = {each for each in sources if each.offset >= ends.get(each.partition, 0)}
    unreadable = {each for each in sources if each.offset >= readable.get(each.partition, 0)}
    return Found(samples, unwritten, unreadable - unwritten)


def _spans(offsets: list[int]) -> Iterator[tuple[int, int]]:
    first = 0
    for after in range(1, len(offsets) + 1):
        if after == len(offsets) or offsets[after] - offsets[after - 1] > _WORTH_A_SEEK:
            yield offsets[first], offsets[after - 1]
            first = after
