"""Which records the leader has applied since it last stored the model."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from cercano_connectors.log import Parcel, Place, Run, Scanner
from cercano_connectors.service.manifest import Manifest
from cercano_connectors.service.stored import Stored, read_stored


class Span(NamedTuple):
    topic: str
    partition: int
    start: int
    end: int
    records: int  # fewer in a replay means that the input has been compacted

    @property
    def place(self) -> Place:
        return Place(self.topic, self.partition)


class Entry(Stored):
    """One transaction's batch. `ordering.events` gives the order within it."""

    version: int
    step: int
    spans: list[Span]


def entry_parcel(place: Place, version: int, step: int, batch: Sequence[Run]) -> Parcel:
    spans = [Span(*run.place, run.offsets[0], run.end, len(run)) for run in batch]
    return Parcel(place, [msgspec.json.encode(Entry(version=version, step=step, spans=spans))])


def read_entries(scanner: Scanner, place: Place, manifest: Manifest) -> list[Entry]:
    """What is retained of the entries after the newest version."""
    runs = scanner.scan_from(place, manifest.journal)
    what = f"an entry of {place.topic}"
    entries = [read_stored(Entry, value, what) for run in runs for value in run.values]
    return [entry for entry in entries if entry.version == manifest.newest.number]
