"""What replicas tell the leader of the samples that they answer."""

import math
from collections.abc import Iterator
from contextlib import suppress
from operator import itemgetter

import msgspec
import numpy as np

from cercano.support.arrays import Floats, SampleId
from cercano_connectors.codecs import DecodedSamples
from cercano_connectors.codecs.limits import MAX_NAME_BYTES, MAX_OUTPUT_BYTES
from cercano_connectors.daemon.learning.ordering import Event, moment
from cercano_connectors.daemon.store.manifest import MovementLog
from cercano_connectors.daemon.store.versioning import FORMAT, Stored
from cercano_connectors.kafka import Partition, WriteBatch

# For each transaction, from all replicas together: the leader's load does not grow with them.
ROWS = 2000
BYTES = 2 << 20
_ROWS_A_RECORD = 128  # a record has one time, by which the leader orders it or drops it

STALE = 0.4  # a sample is stale once `Learner.movement` has grown by this much
_TRAIL_STEP = 0.1


class Sampled(Stored):
    origin: str  # of the model whose columns the rows have
    raw: bytearray  # little-endian float64; Numba would compile anew for read-only bytes
    ids: list[SampleId | None]
    partitions: list[int]
    offsets: list[int]

    def rows(self, width: int) -> Floats:
        return np.frombuffer(self.raw, "<f8").reshape(len(self.ids), width)


def encode_sampled(
    partition: Partition,
    event: Event,
    samples: DecodedSamples,
    origin: str,
    share: float,
    rng: np.random.Generator,
) -> WriteBatch | None:
    """A random part of the samples, from a replica that has `share` of the partitions."""
    count, width = samples.raw.shape
    fitting = min(_ROWS_A_RECORD, MAX_OUTPUT_BYTES // (8 * width + MAX_NAME_BYTES + 32))
    if not (count and fitting):
        return None
    allowed = max(1, int(share * min(ROWS, BYTES // (8 * width))))
    chosen = np.sort(rng.choice(count, min(count, allowed), replace=False))
    values, keys = [], []
    for rows in np.array_split(chosen, math.ceil(len(chosen) / fitting)):
        records = samples.records[rows]
        sampled = Sampled(
            origin=origin,
            raw=bytearray(samples.raw[rows].astype("<f8").tobytes()),
            ids=[samples.ids[row] for row in rows.tolist()],
            partitions=event.partitions[records].tolist(),
            offsets=event.offsets[records].tolist(),
        )
        values.append(msgspec.msgpack.encode(sampled))
        keys.append(max(0, int(event.timestamps[records[len(rows) // 2]])).to_bytes(8))
    return WriteBatch(partition, values, keys)


def extend_trail(trail: MovementLog, movement: float, timestamp: int) -> None:
    """Remember how far the model had moved by this time of the stream."""
    if len(trail) > 1 and trail[-1][0] - trail[-2][0] < _TRAIL_STEP:
        trail.pop()
    trail.append((movement, timestamp))
    while len(trail) > 1 and trail[1][0] <= movement - STALE:
        del trail[0]


def freshness_limit(trail: MovementLog) -> float:
    """The time before which samples are stale: the model has moved far since."""
    movements, times = zip(*trail or [(0, 0)], strict=True)
    return float(np.interp(movements[-1] - STALE, movements, times, left=0))


def decode_sampled(
    event: Event, origin: str, width: int, trail: MovementLog
) -> Iterator[tuple[int, Sampled]]:
    """The records that are worth learning from, with their times. The rest are skipped.

    They come oldest first and without the stale ones, or they would pull a drifting class back.
    """
    oldest = freshness_limit(trail)
    records = zip(map(moment, event.keys), event.values, strict=True)
    for time, value in sorted(records, key=itemgetter(0)):
        if time < oldest:
            continue
        with suppress(ValueError):
            sampled = msgspec.msgpack.decode(value or b"", type=Sampled)
            lengths = {len(sampled.rows(width)), len(sampled.partitions), len(sampled.offsets)}
            if (sampled.format, sampled.origin, len(lengths)) == (FORMAT, origin, 1):
                yield time, sampled
