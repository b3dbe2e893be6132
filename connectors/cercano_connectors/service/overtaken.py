"""Input that the model has already passed, when a leader takes over another's partitions."""

from itertools import takewhile

from cercano_connectors.log import Run
from cercano_connectors.service.manifest import Trail
from cercano_connectors.service.sampled import freshness_limit
from cercano_connectors.service.term import Term


class Overtaken:
    """Such records are answered but not learned, for they would pull drifting classes back.

    They are the start of the backlog that a partition has as the term begins. A lone partition
    has none: its order is the stream's, whatever its timestamps say.
    """

    def __init__(self, term: Term, trail: Trail) -> None:
        self._limit = freshness_limit(trail)
        bounds = term.log.bounds(term.own) if term.own and len(term.inputs) > 1 else {}
        self._ends = {place: each.end for place, each in bounds.items()}

    def split(self, batch: list[Run]) -> tuple[list[Run], list[Run]]:
        """The overtaken records of a batch, and the rest."""
        cuts = [(run, self._count(run)) for run in batch]
        rest = [run[count:] if count else run for run, count in cuts if count < len(run)]
        return [run[:count] for run, count in cuts if count], rest

    def _count(self, run: Run) -> int:
        end = self._ends.get(run.place, 0)
        records = zip(run.offsets, run.timestamps, strict=True)
        are_old = (offset < end and 0 <= time < self._limit for offset, time in records)
        count = sum(takewhile(bool, are_old))
        if count < len(run):
            self._ends.pop(run.place, None)
        return count
