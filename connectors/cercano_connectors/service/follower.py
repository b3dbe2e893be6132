"""An instance that answers with the newest stored model, and tells the leader what it sees."""

import numpy as np

from cercano_connectors.log import Run
from cercano_connectors.service.manifest import KEY, Manifest
from cercano_connectors.service.model import Model
from cercano_connectors.service.ordering import events
from cercano_connectors.service.outbox import Outbox
from cercano_connectors.service.positions import input_positions
from cercano_connectors.service.role import Role
from cercano_connectors.service.sampled import encode_sampled
from cercano_connectors.service.store import assemble
from cercano_connectors.service.term import Term


class Follower(Role):
    def __init__(self, term: Term, manifest: Manifest, spare: Model | None) -> None:
        place = term.topics.model
        self.model = spare if spare and spare.version == manifest.newest else term.load(manifest)
        super().__init__(term, {**input_positions(term), place: term.store.position}, [place])
        self._chunks = Run.empty(place)  # since the last manifest
        self._share = len(term.own) / len(term.inputs)
        self._generator = np.random.default_rng(0)

    def turn(self, most: int) -> None:
        batch = self.gather(most)
        self._follow()
        if batch is None or not (batch or self.has_moved()):
            return
        term, outbox = self.term, Outbox(self.term.topics)
        for event in events(batch, term.topics):
            answered = self.model.classify(event, term.settings.explain)
            self.answer(outbox, answered)
            origin, place = self.model.lineage.origin, term.topics.sampled
            parcel = encode_sampled(
                place, event, answered.samples, origin, self._share, self._generator
            )
            outbox.parcels += [parcel] if parcel else []
        self.committer.commit(outbox, self.offsets())

    def finish(self) -> None:
        pass

    def _follow(self) -> None:
        store = self.term.store
        run = self.inbox.take_all(store.place)
        self._chunks.extend(run)
        if KEY in run.keys:
            store.note_manifests(run)
            manifest, after = store.require(), len(run) - run.keys[::-1].index(KEY)
            chunks, self._chunks = self._chunks, run[after:]
            self.model = self.term.load(manifest, assemble(manifest.newest.blob, [chunks]))
            self.term.show(self.model)
        firsts = [at for at, key in enumerate(self._chunks.keys) if (key or b"").endswith(b"/0")]
        if len(firsts) > 1:  # the earlier chunks are not of a version that we will load
            self._chunks = self._chunks[firsts[-1] :]
