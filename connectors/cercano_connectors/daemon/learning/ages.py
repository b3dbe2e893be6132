"""How many samples the learner has seen since a given one, from a few marks a partition."""

import numpy as np

from cercano.support.arrays import Indices
from cercano.support.spacing import most_redundant
from cercano_connectors.codecs import Source
from cercano_connectors.daemon.store.manifest import Marks

_STRIDE = 256  # marks lie on a grid of offsets, so that they do not depend on the batches
_MARKS, _MARKS_IN_ALL = 32, 8192


def note(marks: Marks, partitions: Indices, offsets: Indices, counts: Indices) -> None:
    """Remember that the record at each offset began with the learner's sample number `count`.

    A partition's last mark is always its latest record.
    """
    for partition in np.unique(partitions).tolist():
        own, counted = offsets[partitions == partition], counts[partitions == partition]
        kept = [mark for mark in marks.get(partition, [])[:-1] if mark[0] < own[0]]
        cells = np.maximum.accumulate(np.r_[kept[-1][0] if kept else -1, own] // _STRIDE)
        firsts = np.flatnonzero(np.diff(cells))
        for mark in zip(own[firsts].tolist(), counted[firsts].tolist(), strict=True):
            kept.append(mark)
            while len(kept) > max(3, min(_MARKS, _MARKS_IN_ALL // (len(marks) + 1))):
                del kept[most_redundant([offset for offset, _ in kept])]
        marks[partition] = [*kept, (int(own[-1]), int(counted[-1]))]


def age(marks: Marks, source: Source | None, seen: int) -> int:
    """Exact for one partition of good single samples, and else interpolated. 0 if unknown."""
    if source is None or not (own := marks.get(source.partition)) or source.offset > own[-1][0]:
        return 0
    offsets, counts = zip(*own, strict=True)
    return max(0, seen - round(float(np.interp(source.offset, offsets, counts))) - source.index)
