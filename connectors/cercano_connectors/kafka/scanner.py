"""Reading a known range of a log."""

from bisect import bisect_left
from collections.abc import Callable, Generator

from cercano_connectors.kafka.clock import Clock
from cercano_connectors.kafka.interface import (
    DEADLINE,
    POLL_RECORDS,
    TRANSACTION_TIMEOUT,
    Log,
    LogError,
)
from cercano_connectors.kafka.records import Partition, ReadBatch

# Long enough for a crashed instance's transaction to time out, and the read to go on behind it.
PATIENCE = TRANSACTION_TIMEOUT + DEADLINE


class Scanner:
    """Reads one range at a time, and calls `tick` between polls, which may raise to stop it."""

    def __init__(
        self, log: Log, group: str, clock: Clock, tick: Callable[[], None] = lambda: None
    ) -> None:
        self.log = log
        self._reader = log.reader(group, wait=0.01)
        self._clock = clock
        self._tick = tick

    def scan(self, partition: Partition, start: int, end: int) -> Generator[ReadBatch, None, None]:
        """The committed records from `start` up to `end`, which must both be within bounds.

        It stops on the position and never on an empty poll, which an open transaction gives too.
        """
        if start >= end:
            return
        self._reader.assign({partition: start})
        position, moved = start, self._clock.now()
        try:
            while position < end:
                self._tick()
                for batch in self._reader.poll(0.02, min(POLL_RECORDS, end - position)):
                    if wanted := batch[: bisect_left(batch.offsets, end)]:
                        yield wanted
                if (reached := self._reader.position(partition)) > position:
                    position, moved = reached, self._clock.now()
                elif self._clock.now() - moved > PATIENCE:
                    raise LogError(f"reading {partition} is stuck at offset {position}")
        finally:
            self._reader.assign({})

    def scan_from(self, partition: Partition, start: int = 0) -> Generator[ReadBatch, None, None]:
        """Whatever is retained from `start` to the high watermark."""
        bounds = self.log.bounds([partition])[partition]
        return self.scan(partition, max(start, bounds.start), bounds.end)

    def close(self) -> None:
        self._reader.close()
