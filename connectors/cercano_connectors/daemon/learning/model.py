"""The learner with its position in the streams, and the one way in which records change it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from cercano.learner import Learner
from cercano.result import Lesson, Result
from cercano.support.arrays import Mask
from cercano_connectors.codecs import DecodedSamples, Decoder, Fault, SchemaRegistry, TrueLabel
from cercano_connectors.daemon.learning import ages
from cercano_connectors.daemon.learning.ordering import Event, events
from cercano_connectors.daemon.learning.sampled import decode_sampled, extend_trail
from cercano_connectors.daemon.learning.sources import Resolved, resolve
from cercano_connectors.daemon.store.manifest import Intake, Lineage, Manifest, Progress, Version
from cercano_connectors.daemon.topics import Topics
from cercano_connectors.kafka import ReadBatch, Scanner


@dataclass(frozen=True)
class Answered:
    event: Event
    samples: DecodedSamples
    result: Result | None  # None if no sample was good


@dataclass(frozen=True)
class Taught:
    event: Event
    dead: dict[int, Fault]
    lessons: list[tuple[Lesson, Mask]] = field(default_factory=list)  # with the random picks


class Model:
    """The same events on the same version give the same model, live or in replay."""

    def __init__(
        self, learner: Learner, lineage: Lineage, intake: Intake, registry: SchemaRegistry | None
    ) -> None:
        self.learner, self.lineage = learner, lineage
        self.version: Version | None = None  # the stored version that this grew from
        self.steps = 0  # journal entries since then
        self.is_replayable = True  # whether that version and those entries lead here
        self.feedback = 0  # the true labels before this offset have been applied
        self.progress = Progress()
        self._decoder = Decoder(
            learner.columns,
            allow_missing=learner.options.missing == "impute",
            id_field=intake.id_field,
            embedding_version=lineage.embedding_version,
            registry=registry,
            topic=intake.input,
        )

    @classmethod
    def stored(
        cls, learner: Learner, manifest: Manifest, registry: SchemaRegistry | None
    ) -> "Model":
        """The newest version, given its learner."""
        model = cls(learner, manifest.newest.lineage, manifest.intake, registry)
        model.version, model.feedback = manifest.newest, manifest.newest.feedback
        model.progress = deepcopy(manifest.progress)
        return model

    @property
    def number(self) -> int:
        return self.version.number if self.version else 0

    def classify(self, event: Event, explain: bool) -> Answered:
        """Answer samples, and change nothing."""
        samples = self._decoder.samples(event.values, event.keys, event.headers)
        result = self.learner.classify(samples.raw, explain=explain) if samples.ids else None
        return Answered(event, samples, result)

    def apply(
        self, batches: Sequence[ReadBatch], topics: Topics, scanner: Scanner, explain: bool = False
    ) -> list[Answered | Taught]:
        """Learn from at most one batch a partition, event by event."""
        resolved = Resolved()
        for batch in batches:
            if batch.partition == topics.feedback:  # all at once, since a look-up is slow
                resolved = resolve(batch, topics.input, scanner, self._decoder)
        self.is_replayable &= not resolved.has_unwritten
        applied: list[Answered | Taught] = []
        for event in events(batches, topics):
            if event.topic == topics.feedback.topic:
                applied.append(self._teach(event, resolved))
            elif event.topic == topics.sampled.topic:
                self._learn_sampled(event)
            else:
                applied.append(self._process(event, explain))
        return applied

    def _process(self, event: Event, explain: bool) -> Answered:
        samples = self._decoder.samples(event.values, event.keys, event.headers)
        if not samples.ids:
            return Answered(event, samples, None)
        counts = self.learner.seen + 1 + np.arange(len(samples.ids)) - samples.indices
        records = samples.records
        ages.note(self.progress.marks, event.partitions[records], event.offsets[records], counts)
        self._mark_trail(event.timestamps[records[0]])
        result = self.learner.process(samples.raw, samples.ids, explain=explain)
        self._mark_trail(event.timestamps[records[-1]])
        return Answered(event, samples, result)

    def _learn_sampled(self, event: Event) -> None:
        learner, progress = self.learner, self.progress
        progress.sampled = int(event.offsets[-1]) + 1
        width, may_lack = len(learner.columns.used), learner.options.missing == "impute"
        timed = [
            (time, part)
            for time, part in decode_sampled(event, self.lineage.origin, width, progress.trail)
            if part.ids and not learner.columns.faults(part.rows(width), may_lack)
        ]
        if timed:
            times, parts = zip(*timed, strict=True)
            ids = [each for part in parts for each in part.ids]
            partitions = np.concatenate([part.partitions for part in parts])
            offsets = np.concatenate([part.offsets for part in parts])
            ages.note(progress.marks, partitions, offsets, learner.seen + 1 + np.arange(len(ids)))
            self._mark_trail(times[0])
            learner.process(np.concatenate([part.rows(width) for part in parts]), ids)
            self._mark_trail(times[-1])

    def _mark_trail(self, timestamp: int) -> None:
        extend_trail(self.progress.trail, self.learner.movement, int(timestamp))

    def _teach(self, event: Event, resolved: Resolved) -> Taught:
        records = list(enumerate(event.offsets.tolist()))
        taught = Taught(
            event, {row: resolved.dead[at] for row, at in records if at in resolved.dead}
        )
        labels = [
            label._replace(record=row)
            for row, at in records
            for label in resolved.labels.get(at, ())
        ]
        self._learn(labels, taught)
        self.feedback = int(event.offsets[-1]) + 1
        return taught

    def _learn(self, labels: list[TrueLabel], taught: Taught) -> None:
        """Learn all the labels at once or, if the learner refuses, find the records to blame."""
        if not labels:
            return
        # A label with no id uses its source as one, so that a repeat is recognised.
        ids = [str(each.source) if each.id is None and each.source else each.id for each in labels]
        since = [ages.age(self.progress.marks, each.source, self.learner.seen) for each in labels]
        raw = np.array([each.raw for each in labels])
        try:
            lesson = self.learner.teach(raw, [each.label for each in labels], ids, since)
        except ValueError as error:
            records = [list(same) for _, same in groupby(labels, lambda label: label.record)]
            if len(records) == 1:
                taught.dead[labels[0].record] = Fault("refused", str(error))
            else:
                for record in records:
                    self._learn(record, taught)
        else:
            taught.lessons.append((lesson, np.array([each.random for each in labels])))
