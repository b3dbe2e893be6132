"""Reading samples again from the input, for true labels that name only their source."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cercano.arrays import Floats, SampleId
from cercano_connectors.formats import Decoder, Source
from cercano_connectors.log import Place, Scanner

_WORTH_A_SEEK = 2000  # offsets; a shorter gap is quicker to read through


class Found(NamedTuple):
    samples: dict[Source, tuple[Floats, SampleId | None]]
    has_unwritten: bool  # some source lay past the end, where a later look might find a record


def look_up(sources: Collection[Source], topic: str, scanner: Scanner, decoder: Decoder) -> Found:
    if not sources:
        return Found({}, False)
    wanted: dict[Place, dict[int, list[Source]]] = defaultdict(lambda: defaultdict(list))
    partitions = scanner.log.count_partitions(topic)
    for source in sources:
        if source.partition < partitions:
            wanted[Place(topic, source.partition)][source.offset].append(source)
    bounds = scanner.log.bounds(wanted) if wanted else {}
    samples = {}
    for place, (start, end) in bounds.items():
        for first, last in _spans(sorted(at for at in wanted[place] if start <= at < end)):
            for run in scanner.scan(place, first, last + 1):
                # A seek to a compacted offset lands on another record, so offsets are matched.
                rows = [row for row, offset in enumerate(run.offsets) if offset in wanted[place]]
                values, headers = [run.values[at] for at in rows], [run.headers[at] for at in rows]
                decoded = decoder.samples(values, None, headers)
                for record, at in enumerate(rows):
                    for source in wanted[place][run.offsets[at]]:
                        if (row := decoded.row(record, source.index)) is not None:
                            samples[source] = decoded.raw[row].copy(), decoded.ids[row]
    ends = {place.partition: end for place, (_, end) in bounds.items()}
    return Found(samples, any(each.offset >= ends.get(each.partition, 0) for each in sources))


def _spans(offsets: list[int]) -> Iterator[tuple[int, int]]:
    first = 0
    for after in range(1, len(offsets) + 1):
        if after == len(offsets) or offsets[after] - offsets[after - 1] > _WORTH_A_SEEK:
            yield offsets[first], offsets[after - 1]
            first = after
