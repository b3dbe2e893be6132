"""The commit order, on which the promise of exactly once rests.

1. A model's chunks are written first, outside the transaction. Unlisted, they mean nothing.
   Then the topics are checked: the batch was read from those that the term began with.
2. The transaction takes the answers, dead letters and reviews and, from a leader, either a
   journal entry or a new manifest: a change of the model commits with the input that caused it.
3. It takes the offsets, under the generation in which the records were read. The broker refuses
   an instance that the group has passed over, so even a lone manifest goes with offsets.
4. It commits, and only then is anything counted.

A failure at any step leaves memory ahead of the log, or in doubt. It ends the term, and the
next one starts from what the log holds.
"""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from cercano_connectors.daemon.batch.outbox import Outbox
from cercano_connectors.daemon.learning.model import Model
from cercano_connectors.daemon.store.journal import entry_batch
from cercano_connectors.daemon.store.manifest import KEY, Manifest, Outcome, Version, thinned
from cercano_connectors.daemon.store.versioning import FORMAT, read_stored
from cercano_connectors.daemon.term import Term
from cercano_connectors.kafka import Partition, Position, ReadBatch, WriteBatch

_OUTCOMES_KEPT = 20

Offsets = Mapping[Partition, int]


class Committer:
    def __init__(self, term: Term) -> None:
        self._term = term
        self.commits = 0

    def commit(self, outbox: Outbox, offsets: Offsets, is_progress: bool = True) -> None:
        term, transactor = self._term, self._term.transactor
        positions = {
            partition: Position(offset, term.topics.stamp(partition.topic))
            for partition, offset in offsets.items()
        }
        try:
            term.check_topics()
            transactor.begin()
            transactor.send(outbox.batches)
            transactor.send_offsets(positions, term.generation)
            transactor.commit()
        except OSError:
            term.monitor.transaction(committed=False)
            raise
        self.commits += 1
        term.committed.update(offsets)
        term.monitor.transaction(committed=True)
        outbox.report(term.monitor, term.instance.served, term.clock.timestamp())
        if is_progress:
            term.monitor.progress()

    def commit_step(
        self, outbox: Outbox, offsets: Offsets, model: Model, batches: Sequence[ReadBatch]
    ) -> None:
        """Commit with a journal entry for the batch, which the model has applied."""
        if batches:
            partition = self._term.topics.journal
            outbox.batches.append(entry_batch(partition, model.number, model.steps, batches))
            model.steps += 1
        self.commit(outbox, offsets)

    def commit_version(
        self,
        outbox: Outbox,
        offsets: Offsets,
        model: Model,
        reason: str,
        outcome: Outcome | None = None,
        base: Manifest | None = None,
    ) -> float:
        """Commit with the model as a new version, added to `base` or else to the stored manifest.

        Returns the seconds that its chunks took.
        """
        term, before, began = self._term, self._term.store.manifest, self._term.clock.now()
        base = base or term.store.require()
        blob = term.store.write(model.learner.to_bytes())
        cost = term.clock.now() - began
        control = outcome.offset + 1 if outcome else base.newest.control if base.versions else 0
        version = Version(
            number=before.newest.number + 1 if before else 1,
            written=term.clock.timestamp(),
            reason=reason,
            blob=blob,
            lineage=model.lineage,
            feedback=model.feedback,
            control=control,
        )
        manifest = replace(
            base,
            format=FORMAT,
            versions=thinned([*base.versions, version], term.settings.keep_versions),
            progress=model.progress,
            journal=term.log.bounds([term.topics.journal])[term.topics.journal].end,
            outcomes=[*base.outcomes, *filter(None, [outcome])][-_OUTCOMES_KEPT:],
        )
        encoded = msgspec.json.encode(manifest)
        # Read it back first: an unreadable manifest, once committed, would stop every instance.
        useless = term.store.replace(read_stored(Manifest, encoded, "the new manifest"))
        # The manifest goes last, where a search from the end finds it first.
        values = [*[None] * len(useless), encoded]
        outbox.batches.append(WriteBatch(term.store.partition, values, [*useless, KEY]))
        self.commit(outbox, offsets)
        model.version, model.steps, model.is_replayable = version, 0, True
        term.show(model)
        return cost
