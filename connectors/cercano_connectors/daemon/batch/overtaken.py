"""Input that the model has already passed, when a leader takes over another's partitions."""

from itertools import takewhile

from cercano_connectors.daemon.learning.sampled import freshness_limit
from cercano_connectors.daemon.store.manifest import MovementLog
from cercano_connectors.daemon.term import Term
from cercano_connectors.kafka import ReadBatch


class Overtaken:
    """Such records are answered but not learned, for they would pull drifting classes back.

    They are the start of the backlog that a partition has as the term begins. A lone partition
    has none: its order is the stream's, whatever its timestamps say.
    """

    def __init__(self, term: Term, trail: MovementLog) -> None:
        self._limit = freshness_limit(trail)
        bounds = term.log.bounds(term.own) if term.own and len(term.inputs) > 1 else {}
        self._ends = {partition: each.end for partition, each in bounds.items()}

    def split(self, batches: list[ReadBatch]) -> tuple[list[ReadBatch], list[ReadBatch]]:
        """The overtaken records of a batch, and the rest."""
        cuts = [(batch, self._count(batch)) for batch in batches]
        rest = [batch[count:] if count else batch for batch, count in cuts if count < len(batch)]
        return [batch[:count] for batch, count in cuts if count], rest

    def _count(self, batch: ReadBatch) -> int:
        end = self._ends.get(batch.partition, 0)
        records = zip(batch.offsets, batch.timestamps, strict=True)
        are_old = (offset < end and 0 <= time < self._limit for offset, time in records)
        count = sum(takewhile(bool, are_old))
        if count < len(batch):
            self._ends.pop(batch.partition, None)
        return count
