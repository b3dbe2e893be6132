"""What replicas tell the leader of the samples that they answer."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec
import numpy as np

from cercano.result import Result
from cercano.support.arrays import Floats, Indices
from cercano_connectors.codecs import DecodedSamples
from cercano_connectors.codecs.limits import MAX_NAME_BYTES, MAX_OUTPUT_BYTES
from cercano_connectors.daemon.learning.ordering import Event
from cercano_connectors.daemon.learning.served import Answers
from cercano_connectors.daemon.store.versioning import FORMAT, Stored
from cercano_connectors.daemon.topics import Topics
from cercano_connectors.kafka import WriteBatch

# For each transaction, from all replicas together: the leader's load does not grow with them.
ROWS = 2000
BYTES = 2 << 20

_Number = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
_Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_BYTES + 2)]


class Sampled(Stored, forbid_unknown_fields=True):
    origin: str  # of the model whose columns the rows have
    epoch: int = 0  # of the input
    # Little-endian float64; Numba would compile anew for read-only bytes.
    raw: bytearray = msgspec.field(default_factory=bytearray)
    ids: Sequence[_Name | int | None] = ()  # written as text, since a number may not fit 64 bits
    partitions: Sequence[_Number] = ()
    offsets: Sequence[_Number] = ()
    indices: Sequence[_Number] = ()
    labels: Sequence[_Name] = ()  # that the replica gave; format 1 has neither these nor indices
    is_outpaced: bool = False  # the replica cannot go on with its model

    def rows(self, width: int) -> Floats:
        return np.frombuffer(self.raw, "<f8").reshape(len(self.ids), width)

    def answers(self, width: int) -> Answers:
        names, codes = np.unique(np.array(self.labels, object), return_inverse=True)
        sources = self.partitions, self.offsets, self.indices, self.epoch
        return Answers(self.rows(width), self.ids, sources, names.tolist(), codes)


def choose_rows(samples: DecodedSamples, share: float, rng: np.random.Generator) -> Indices:
    """A random part of the samples, for a replica that has `share` of the partitions."""
    count, width = samples.raw.shape
    allowed = max(1, int(share * min(ROWS, BYTES // (8 * width))))
    return np.sort(rng.choice(count, min(count, allowed), replace=False))


def encode_sampled(
    topics: Topics,
    origin: str,
    event: Event,
    samples: DecodedSamples,
    result: Result,
    chosen: Indices,
) -> list[WriteBatch]:
    if not (fitting := MAX_OUTPUT_BYTES // (8 * samples.raw.shape[1] + 2 * MAX_NAME_BYTES + 48)):
        return []
    names, values = [str(label) for label in result.classes.tolist()], []
    for rows in np.array_split(chosen, math.ceil(len(chosen) / fitting)):
        records, ids = samples.records[rows], map(samples.ids.__getitem__, rows.tolist())
        sampled = Sampled(
            origin=origin,
            epoch=topics.epoch,
            raw=bytearray(samples.raw[rows].astype("<f8").tobytes()),
            ids=[None if each is None else str(each) for each in ids],
            partitions=event.partitions[records].tolist(),
            offsets=event.offsets[records].tolist(),
            indices=samples.indices[rows].tolist(),
            labels=list(map(names.__getitem__, result.codes[rows].tolist())),
        )
        values.append(msgspec.msgpack.encode(sampled))
    return [WriteBatch(topics.sampled, values)]


def encode_outpaced(topics: Topics, origin: str) -> WriteBatch:
    sampled = Sampled(origin=origin, epoch=topics.epoch, is_outpaced=True)
    return WriteBatch(topics.sampled, [msgspec.msgpack.encode(sampled)])


def decode_sampled(event: Event, topics: Topics, origin: str, width: int) -> Iterator[Sampled]:
    """The records that are whole, and of this model and input. The rest are skipped."""
    for value in event.values:
        try:
            sampled = msgspec.msgpack.decode(value or b"", type=Sampled)
            count = len(sampled.rows(width))
        except (ValueError, RecursionError):
            continue
        if (
            sampled.format <= FORMAT
            and (sampled.origin, sampled.epoch) == (origin, topics.epoch)
            and count == len(sampled.partitions) == len(sampled.offsets)
            and len(sampled.indices) == len(sampled.labels) in (0, count)
            and max(sampled.partitions, default=0) < len(topics.inputs)
        ):
            yield sampled
