"""Records that have been fetched and wait their turn, in bounded memory."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from itertools import repeat

import numpy as np

from cercano.support.arrays import Indices
from cercano_connectors.formats.limits import MAX_SAMPLES
from cercano_connectors.log import Clock, Place, Reader, Run
from cercano_connectors.service.ordering import merge, moments
from cercano_connectors.service.topics import Topics

BATCH_BYTES = 6 << 20
HELD_BYTES = 32 << 20
MAX_IDLE = 2.0  # seconds that others wait for a place that has lag but delivers nothing

_SAMPLE_OVERHEAD = 200  # bytes of Python objects around a sample


def _weights(run: Run) -> Indices:
    """What each record costs, in bytes. Its braces bound the samples in a JSON array."""
    values = [value or b"" for value in run.values]
    samples = np.fromiter(map(bytes.count, values, repeat(b"{")), np.int64)
    sizes = np.fromiter(map(len, values), np.int64) + [len(key or b"") for key in run.keys]
    return sizes + _SAMPLE_OVERHEAD * samples.clip(1, MAX_SAMPLES)


class _Queue:
    def __init__(self, place: Place, now: float) -> None:
        self.run = Run.empty(place)
        self.moments: Indices = np.empty(0, np.int64)
        self.weights: Indices = np.empty(0, np.int64)
        self.heard = now


class Inbox:
    """Hands out records in the order of `ordering`; those of the `aside` places only on request."""

    def __init__(
        self,
        reader: Reader,
        positions: Mapping[Place, int],
        topics: Topics,
        clock: Clock,
        aside: Collection[Place] = (),
    ) -> None:
        self._reader, self._topics, self._clock = reader, topics, clock
        self._queues = {place: _Queue(place, clock.now()) for place in sorted(positions)}
        self._merged = {at: queue for at, queue in self._queues.items() if at not in aside}
        self._room = HELD_BYTES // max(1, len(self._merged))
        self._polled = clock.now()
        reader.assign(positions)

    def fill(self, timeout: float, needed: Place | None = None) -> None:
        """Poll once, leaving out the places of which enough is held, but never `needed`."""
        busy = self._clock.now() - self._polled  # time in which no place could be heard
        full = [
            at
            for at, held in self._queues.items()
            if held.weights.sum() > self._room and at != needed
        ]
        self._reader.pause(full)
        runs = self._reader.poll(timeout)
        self._polled = now = self._clock.now()
        for place, queue in self._queues.items():
            is_silent = place not in full and self._reader.is_behind(place)
            queue.heard = queue.heard + busy if is_silent else now
        for run in runs:
            queue = self._queues[run.place]
            queue.run.extend(run)
            queue.weights = np.concatenate([queue.weights, _weights(run)])
            queue.heard = now
            later = np.maximum(moments(run, self._topics), queue.moments[-1:].max(initial=0))
            queue.moments = np.concatenate([queue.moments, later])

    def is_behind(self) -> bool:
        return any(map(self._reader.is_behind, self._merged))

    def ready(self) -> dict[Place, int]:
        """How many records of each place no record still to come is known to precede."""
        awaited = [
            queue.moments[-1] if queue.run else -1
            for place, queue in self._merged.items()
            if self._polled - queue.heard < MAX_IDLE and self._reader.is_behind(place)
        ]
        horizon = min(awaited, default=np.iinfo(np.int64).max)
        return {
            place: count
            for place, queue in self._merged.items()
            if queue.run and (count := int(np.searchsorted(queue.moments, horizon, "right")))
        }

    def fills_a_batch(self, counts: Mapping[Place, int], most: int) -> bool:
        weight = sum(self._queues[place].weights[:count].sum() for place, count in counts.items())
        return sum(counts.values()) >= most or weight >= BATCH_BYTES

    def take(self, most: int) -> list[Run]:
        """The next batch: up to `most` records, or fewer if they are large."""
        counts = self.ready()
        if self.fills_a_batch(counts, most):
            heads = [(self._queues[at], min(count, most)) for at, count in counts.items()]
            order = merge([queue.moments[:count] for queue, count in heads])[:most]
            weights = np.concatenate([queue.weights[:count] for queue, count in heads])[order]
            order = order[: max(1, np.searchsorted(weights.cumsum(), BATCH_BYTES))]
            owners = np.repeat(np.arange(len(heads)), [count for _, count in heads])[order]
            counts = dict(zip(counts, np.bincount(owners).tolist(), strict=False))
        return [self.take_from(place, count) for place, count in counts.items() if count]

    def take_from(self, place: Place, count: int) -> Run:
        queue = self._queues[place]
        taken, queue.run = queue.run[:count], queue.run[count:]
        queue.weights = queue.weights[count:]
        queue.moments = moments(queue.run, self._topics)
        return taken

    def take_all(self, place: Place) -> Run:
        run = self._queues[place].run
        return self.take_from(place, len(run)) if run else run

    def take_before(self, place: Place, offset: int) -> Run:
        return self.take_from(place, bisect_left(self._queues[place].run.offsets, offset))

    def waiting(self, place: Place) -> Run:
        return self._queues[place].run

    def fetched(self, place: Place) -> int:
        return self._reader.position(place)

    def position(self, place: Place) -> int:
        """The first offset that has not been taken."""
        run = self._queues[place].run
        return run.offsets[0] if run else self.fetched(place)
