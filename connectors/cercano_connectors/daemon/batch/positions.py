"""Where a term starts to read. A position that is lost is never reset without the user's word."""

import logging
from collections.abc import Collection

from cercano_connectors.config.settings import parse_time
from cercano_connectors.daemon.store.manifest import Manifest
from cercano_connectors.daemon.term import Term
from cercano_connectors.kafka import Bounds, Partition

logger = logging.getLogger(__name__)

_EXPIRED = "the group's offsets have expired or been deleted"
_ADVICE = "say where to go on with --start earliest, --start latest or --start TIME"


def first_positions(term: Term, manifest: Manifest) -> dict[Partition, int]:
    """Offsets for the partitions that are new to the manifest, which the leader commits with it.

    Replicas leave such a partition alone until then, so a missing offset is later known as lost.
    """
    new = term.inputs[manifest.partitions :]
    known = term.fetch_committed(new)
    bounds = term.log.bounds([partition for partition in new if partition not in known])
    if manifest.versions and manifest.format == 1 and not known:  # it did not count partitions
        _require_start(term, _EXPIRED)
    elif manifest.versions:  # added since, or of an input that was made again
        return dict.fromkeys(bounds, 0)
    return {partition: _chosen(term, partition, each) for partition, each in bounds.items()}


def awaits_leader(term: Term) -> bool:
    """Whether a replica's partitions have yet to get their first positions."""
    manifest = term.store.manifest
    if manifest is None or term.topics.input in term.replaced:
        return True
    return any(at not in term.committed and at.number >= manifest.partitions for at in term.own)


def input_positions(term: Term) -> dict[Partition, int]:
    positions = {}
    for partition, bounds in term.log.bounds(term.own).items():
        position = term.committed.get(partition)
        if position is None or not bounds.start <= position <= bounds.end:
            held = f"which now holds offsets {bounds.start} to {bounds.end}"
            gone = f"offset {position} is gone from {partition}, {held}"
            _require_start(term, _EXPIRED if position is None else gone)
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
