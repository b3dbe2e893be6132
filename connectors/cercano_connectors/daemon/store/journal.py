"""Which records the leader has applied since it last stored the model."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from cercano_connectors.daemon.store.manifest import Manifest
from cercano_connectors.daemon.store.versioning import Stored, read_stored
from cercano_connectors.kafka import Partition, ReadBatch, Scanner, WriteBatch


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
    """What is retained of the entries after the newest version."""
    batches = scanner.scan_from(partition, manifest.journal)
    what = f"an entry of {partition.topic}"
    entries = [
        read_stored(JournalEntry, value, what) for batch in batches for value in batch.values
    ]
    return [entry for entry in entries if entry.version == manifest.newest.number]
