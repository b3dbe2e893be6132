"""An instance that answers with the newest stored model, and tells the leader what it sees."""

import numpy as np

from cercano_connectors.daemon.batch.outbox import Outbox
from cercano_connectors.daemon.batch.positions import input_positions
from cercano_connectors.daemon.learning.model import Model
from cercano_connectors.daemon.learning.ordering import events
from cercano_connectors.daemon.learning.sampled import encode_sampled
from cercano_connectors.daemon.runtime.role import Role
from cercano_connectors.daemon.store.manifest import KEY, Manifest
from cercano_connectors.daemon.store.store import assemble
from cercano_connectors.daemon.term import Term
from cercano_connectors.kafka import ReadBatch


class Replica(Role):
    def __init__(self, term: Term, manifest: Manifest, spare: Model | None) -> None:
        partition = term.topics.model
        self.model = spare if spare and spare.version == manifest.newest else term.load(manifest)
        super().__init__(
            term, {**input_positions(term), partition: term.store.position}, [partition]
        )
        self._chunks = ReadBatch.empty(partition)  # since the last manifest
        self._share = len(term.own) / len(term.inputs)
        self._generator = np.random.default_rng(0)

    def turn(self, most: int) -> None:
        batches = self.gather(most)
        self._follow()
        if batches is None or not (batches or self.has_moved()):
            return
        term, outbox = self.term, Outbox(self.term.topics)
        for event in events(batches, term.topics):
            answered = self.model.classify(event, term.settings.explain)
            self.answer(outbox, answered)
            origin, partition = self.model.lineage.origin, term.topics.sampled
            batch = encode_sampled(
                partition, event, answered.samples, origin, self._share, self._generator
            )
            outbox.batches += [batch] if batch else []
        self.committer.commit(outbox, self.offsets())

    def finish(self) -> None:
        pass

    def _follow(self) -> None:
        store = self.term.store
        batch = self.inbox.take_all(store.partition)
        self._chunks.extend(batch)
        if KEY in batch.keys:
            store.note_manifests(batch)
            manifest, after = store.require(), len(batch) - batch.keys[::-1].index(KEY)
            chunks, self._chunks = self._chunks, batch[after:]
            self.model = self.term.load(manifest, assemble(manifest.newest.blob, [chunks]))
            self.term.show(self.model)
        firsts = [at for at, key in enumerate(self._chunks.keys) if (key or b"").endswith(b"/0")]
        if len(firsts) > 1:  # the earlier chunks are not of a version that we will load
            self._chunks = self._chunks[firsts[-1] :]
