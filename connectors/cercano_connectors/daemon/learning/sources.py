"""Feedback records as whole true labels: those that name only a source are read from the input."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cercano.support.arrays import Floats, SampleId
from cercano_connectors.codecs import Decoder, Fault, Source, TrueLabel
from cercano_connectors.daemon.topics import count_input
from cercano_connectors.kafka import Partition, ReadBatch, Scanner

_WORTH_A_SEEK = 2000  # offsets; a shorter gap is quicker to read through


@dataclass
class Resolved:
    """By each record's offset, its labels or its fault."""

    labels: dict[int, list[TrueLabel]] = field(default_factory=dict)
    dead: dict[int, Fault] = field(default_factory=dict)
    has_unwritten: bool = False  # a source lay past the end, where a replay might find a record


class Found(NamedTuple):
    samples: dict[Source, tuple[Floats, SampleId | None]]
    has_unwritten: bool


def resolve(batch: ReadBatch, topic: str, scanner: Scanner, decoder: Decoder) -> Resolved:
    feedback = decoder.feedback(batch.values, batch.headers, batch.partition.topic)
    sources = {each.source for each in feedback.labels if each.raw is None and each.source}
    found = _look_up(sources, topic, scanner, decoder)
    dead = {batch.offsets[record]: fault for record, fault in feedback.dead.items()}
    labels = defaultdict(list)
    for label in feedback.labels:
        if label.raw is None and label.source in found.samples:
            raw, identity = found.samples[label.source]
            label = label._replace(raw=raw, id=identity if label.id is None else label.id)
        if fault := _lack(label):
            dead.setdefault(batch.offsets[label.record], fault)
        labels[batch.offsets[label.record]].append(label)
    return Resolved({at: labels[at] for at in labels if at not in dead}, dead, found.has_unwritten)


def _lack(label: TrueLabel) -> Fault | None:
    if label.raw is None:
        detail = f"the input has no good sample at {label.source}; send the label with its features"
        return Fault("source_gone", detail)
    if np.isnan(label.raw).any():
        return Fault("missing_feature", f"the sample at {label.source} lacks a feature")
    return None


def _look_up(sources: Collection[Source], topic: str, scanner: Scanner, decoder: Decoder) -> Found:
    if not sources:
        return Found({}, False)
    wanted: dict[Partition, dict[int, list[Source]]] = defaultdict(lambda: defaultdict(list))
    partitions = count_input(scanner.log, topic)
    for source in sources:
        if source.partition < partitions:
            wanted[Partition(topic, source.partition)][source.offset].append(source)
    bounds = scanner.log.bounds(wanted) if wanted else {}
    samples = {}
    for partition, (start, end) in bounds.items():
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
    ends = {partition.number: end for partition, (_, end) in bounds.items()}
    return Found(samples, any(each.offset >= ends.get(each.partition, 0) for each in sources))


def _spans(offsets: list[int]) -> Iterator[tuple[int, int]]:
    first = 0
    for after in range(1, len(offsets) + 1):
        if after == len(offsets) or offsets[after] - offsets[after - 1] > _WORTH_A_SEEK:
            yield offsets[first], offsets[after - 1]
            first = after
