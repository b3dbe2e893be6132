"""Where a term starts to read. A position that is lost is never reset without the user's word."""

import logging
from collections.abc import Collection

from cercano_connectors.config.settings import parse_time
from cercano_connectors.daemon.term import Term
from cercano_connectors.kafka import Bounds, Partition

logger = logging.getLogger(__name__)

_ADVICE = "say where to go on with --start earliest, --start latest or --start TIME"


def first_positions(term: Term) -> dict[Partition, int]:
    """For a group with no offsets: one for every partition, which the leader commits at once."""
    if term.store.manifest:
        _require_start(term, "the group's offsets have expired or been deleted")
    bounds = term.log.bounds(term.inputs)
    return {partition: _chosen(term, partition, bounds[partition]) for partition in term.inputs}


def input_positions(term: Term) -> dict[Partition, int]:
    positions = {}
    for partition, bounds in (term.log.bounds(term.own) if term.own else {}).items():
        position = term.committed.get(partition, 0)  # a partition with no offset was added later
        if not bounds.start <= position <= bounds.end:
            held = f"which now holds offsets {bounds.start} to {bounds.end}"
            _require_start(term, f"offset {position} is gone from {partition}, {held}")
            position = _chosen(term, partition, bounds)
        positions[partition] = position
    return positions


def retained(
    term: Term, positions: dict[Partition, int], owed: Collection[Partition]
) -> dict[Partition, int]:
    """Positions in the daemon's own topics, moved to the start of those that have lost them."""
    kept = dict(positions)
    for partition, (start, end) in term.log.bounds(positions).items():
        if not start <= positions[partition] <= end:
            kept[partition] = start
            if partition in owed:
                logger.error(
                    "offset %d of %s is gone; going on at %d",
                    positions[partition],
                    partition,
                    start,
                )
    return kept


def _require_start(term: Term, loss: str) -> None:
    if term.settings.start is None:
        raise ValueError(f"{loss}; {_ADVICE}")
    logger.warning("%s; going on from --start %s", loss, term.settings.start)


def _chosen(term: Term, partition: Partition, bounds: Bounds) -> int:
    start = term.settings.start or "earliest"
    if start in ("earliest", "latest"):
        return bounds.start if start == "earliest" else bounds.end
    found = term.log.offset_at(partition, parse_time(start, "start"))
    return bounds.end if found is None else found
