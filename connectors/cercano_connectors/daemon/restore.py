"""Bringing a leader's model to where the last committed transaction left it."""

import logging
from contextlib import closing

from cercano_connectors.daemon.batch.inbox import Inbox
from cercano_connectors.daemon.learning.model import Model
from cercano_connectors.daemon.store.journal import JournalEntry, OffsetRange, read_entries
from cercano_connectors.daemon.store.manifest import Manifest
from cercano_connectors.daemon.term import Term
from cercano_connectors.kafka import LogError, ReadBatch
from cercano_connectors.kafka.scanner import PATIENCE

logger = logging.getLogger(__name__)


def restore(term: Term, manifest: Manifest, spare: Model | None) -> Model:
    """The newest version with the journal replayed. The replay writes no answers.

    `spare` is the last term's model, if that ended with all committed. It saves the loading.
    """
    entries = read_entries(term.scanner, term.topics.journal, manifest)
    if spare and spare.version == manifest.newest and spare.steps <= len(entries):
        model = spare
    else:
        model = term.load(manifest)
        term.monitor.restored()
    journal = term.topics.journal
    is_whole = term.log.bounds([journal])[journal].start <= manifest.journal
    if not (is_whole and _replay(term, model, entries[model.steps :])):
        model.is_replayable = False
        logger.warning(
            "the journal, or the input behind it, is gone; going on from version %d and %d steps, "
            "with every true label",
            model.number,
            model.steps,
        )
    teach_again(term, model, term.committed.get(term.topics.feedback, 0))
    return model


def teach_again(term: Term, model: Model, end: int) -> None:
    """Apply the true labels up to `end`, whose dead letters have been written before."""
    partition = term.topics.feedback
    if model.feedback >= end:
        return
    bounds = term.log.bounds([partition])[partition]
    with closing(term.open_scanner()) as scanner:
        for batch in scanner.scan(
            partition, max(model.feedback, bounds.start), min(end, bounds.end)
        ):
            model.apply([batch], term.topics, term.scanner)
    model.feedback, model.is_replayable = end, False


def _replay(term: Term, model: Model, entries: list[JournalEntry]) -> bool:
    """Apply the entries up to the first whose records are gone, and say if that was all."""
    if not entries:
        return True
    spans = [span for entry in entries for span in entry.spans]
    starts = {span.partition: span.start for span in reversed(spans)}
    bounds = term.log.bounds(starts)
    if any(
        at.start < bounds[at.partition].start or at.end > bounds[at.partition].end for at in spans
    ):
        return False
    with closing(term.log.reader(term.topics.name, wait=0.01)) as reader:
        inbox = Inbox(reader, starts, term.topics, term.clock)
        for entry in entries:
            batches = [_read_span(term, inbox, span) for span in entry.spans]
            counts = [span.records for span in entry.spans]
            if entry.step != model.steps or list(map(len, batches)) != counts:
                return False
            model.apply(batches, term.topics, term.scanner)
            model.steps += 1
    return True


def _read_span(term: Term, inbox: Inbox, span: OffsetRange) -> ReadBatch:
    deadline = term.clock.now() + PATIENCE
    term.tick()
    # Since the last span may lie records that a replica answered.
    while inbox.take_before(span.partition, span.start) or inbox.fetched(span.partition) < span.end:
        if term.clock.now() > deadline:
            raise LogError(f"replaying {span.partition} is stuck")
        inbox.fill(0.02, needed=span.partition)
        term.tick()
    return inbox.take_before(span.partition, span.end)
