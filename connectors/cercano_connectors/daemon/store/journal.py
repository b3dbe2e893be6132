"""Which records the leader has applied since it last stored the model."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from cercano.snapshot import ModelFormatError
from cercano_connectors.daemon.store.manifest import Manifest
from cercano_connectors.daemon.store.versioning import Stored, read_stored
from cercano_connectors.kafka import Partition, ReadBatch, Scanner, WriteBatch

logger = logging.getLogger(__name__)


class OffsetRange(NamedTuple):
    topic: str
    number: int
    start: int
    end: int
    records: int  # fewer in a replay means that the input has been compacted

    @property
    def partition(self) -> Partition:
        return Partition(self.topic, self.number)


class JournalEntry(Stored):
    """One transaction's batch. `ordering.events` gives the order within it."""

    version: int
    step: int
    spans: list[OffsetRange]


def entry_batch(
    partition: Partition, version: int, step: int, batches: Sequence[ReadBatch]
) -> WriteBatch:
    spans = [
        OffsetRange(*batch.partition, batch.offsets[0], batch.end, len(batch)) for batch in batches
    ]
    return WriteBatch(
        partition, [msgspec.json.encode(JournalEntry(version=version, step=step, spans=spans))]
    )


def read_entries(scanner: Scanner, partition: Partition, manifest: Manifest) -> list[JournalEntry]:
    """The entries after the newest version, up to the first that is missing.

    Whatever else is in the topic is passed over: the model is whole without it.
    """
    entries: list[JournalEntry] = []
    for batch in scanner.scan_from(partition, manifest.journal):
        for offset, value in zip(batch.offsets, batch.values, strict=True):
            try:
                entry = read_stored(JournalEntry, value, f"offset {offset} of {partition.topic}")
            except ModelFormatError as error:
                logger.warning("%s; passing over it", error)
                continue
            if (entry.version, entry.step) == (manifest.newest.number, len(entries)):
                entries.append(entry)
    return entries
