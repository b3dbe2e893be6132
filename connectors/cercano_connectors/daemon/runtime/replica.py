"""An instance that answers from the newest stored model, and tells the leader what it sees.

It learns from its samples until the next version replaces its model. That costs hardly more than
answering, and shows whether the version still fits; a random part of them would hide fast drift.
"""

import numpy as np

from cercano_connectors.daemon.batch.outbox import Outbox
from cercano_connectors.daemon.batch.positions import input_positions
from cercano_connectors.daemon.learning.model import Model
from cercano_connectors.daemon.learning.ordering import events
from cercano_connectors.daemon.learning.sampled import choose_rows, encode_outpaced, encode_sampled
from cercano_connectors.daemon.runtime.pace import is_outpaced
from cercano_connectors.daemon.runtime.role import Role
from cercano_connectors.daemon.store.manifest import KEY, Manifest
from cercano_connectors.daemon.store.store import assemble
from cercano_connectors.daemon.term import Term, TermOver
from cercano_connectors.kafka import ReadBatch

_OUTPACED_PAUSE = 1.0  # seconds before a batch that did not fit the model is tried again


class Replica(Role):
    def __init__(self, term: Term, manifest: Manifest, spare: Model | None) -> None:
        partition = term.topics.model
        self.model = spare if spare and spare.version == manifest.newest else term.load(manifest)
        if self.model.is_replayable:  # else it is a replica's, whose drift still counts
            self.model.drift = 0.0
        super().__init__(
            term, {**input_positions(term), partition: term.store.position}, [partition]
        )
        self._chunks = ReadBatch.empty(partition)  # since the last manifest
        self._share = len(term.own) / len(term.inputs)
        self._generator = np.random.default_rng(0)
        self._is_solo = manifest.is_solo

    def turn(self, most: int) -> None:
        batches = self.gather(most)
        self._follow()
        if batches is None or not (batches or self.has_moved()):
            return None
        term, outbox = self.term, Outbox(self.term.topics)
        origin = self.model.lineage.origin
        for event in events(batches, term.topics):
            if is_outpaced(self.model):  # by a batch that was held back, and is not learned twice
                return self._hold_back(batches)
            self.model.is_replayable = False  # so no leader goes on from it
            answered = self.model.answer(event, term.settings.explain)
            if is_outpaced(self.model):
                return self._hold_back(batches)
            if result := answered.result:
                samples = answered.samples
                rows = choose_rows(samples, self._share, self._generator)
                outbox.batches += encode_sampled(term.topics, origin, event, samples, result, rows)
            self.answer(outbox, answered)
        return self.committer.commit(outbox, self.offsets())

    def finish(self) -> None:
        pass

    def _hold_back(self, batches: list[ReadBatch]) -> None:
        """Leave the batch unanswered, and ask the leader to take over."""
        for batch in batches:
            self.inbox.put_back(batch, _OUTPACED_PAUSE)
        outbox = Outbox(self.term.topics)
        outbox.batches.append(encode_outpaced(self.term.topics, self.model.lineage.origin))
        self.committer.commit(outbox, self.offsets(), is_progress=False)

    def _follow(self) -> None:
        store = self.term.store
        batch = self.inbox.take_all(store.partition)
        self._chunks.extend(batch)
        if KEY in batch.keys:
            store.note_manifests(batch)
            manifest, after = store.require(), len(batch) - batch.keys[::-1].index(KEY)
            if manifest.is_solo != self._is_solo:
                raise TermOver
            chunks, self._chunks = self._chunks, batch[after:]
            self.model = self.term.load(manifest, assemble(manifest.newest.blob, [chunks]))
            self.term.show(self.model)
        firsts = [at for at, key in enumerate(self._chunks.keys) if (key or b"").endswith(b"/0")]
        if len(firsts) > 1:  # the earlier chunks are not of a version that we will load
            self._chunks = self._chunks[firsts[-1] :]
