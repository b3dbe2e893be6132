"""The instance that owns NAME.feedback: it alone learns, obeys commands and stores the model."""

import logging
from contextlib import suppress

from cercano_connectors.codecs import Fault
from cercano_connectors.daemon.batch.committer import Committer
from cercano_connectors.daemon.batch.outbox import Outbox
from cercano_connectors.daemon.batch.overtaken import Overtaken
from cercano_connectors.daemon.batch.positions import first_positions, input_positions, retained
from cercano_connectors.daemon.control.commands import Forget, read_command
from cercano_connectors.daemon.control.steering import Steered, steer
from cercano_connectors.daemon.learning.model import Answered, Model
from cercano_connectors.daemon.learning.ordering import events
from cercano_connectors.daemon.learning.schedule import Schedule
from cercano_connectors.daemon.restore import restore
from cercano_connectors.daemon.runtime.role import Role
from cercano_connectors.daemon.store.manifest import Outcome
from cercano_connectors.daemon.term import Term
from cercano_connectors.kafka import Partition, ReadBatch

logger = logging.getLogger(__name__)


class Leader(Role):
    def __init__(self, term: Term, spare: Model | None) -> None:
        topics, manifest = term.topics, term.store.manifest
        starts = {} if topics.feedback in term.committed else first_positions(term)
        self.model = model = restore(term, manifest, spare) if manifest else term.instance.seed()
        has_replicas = len(term.own) < len(term.inputs)
        self._schedule = Schedule(model.learner, term.clock.now(), has_replicas)
        if starts or not (manifest and model.is_replayable) or (has_replicas and model.steps):
            offsets = {**starts, topics.feedback: model.feedback}
            reason = "new leader" if manifest else "seed"
            cost = Committer(term).commit_version(Outbox(topics), offsets, model, reason)
            self._schedule.stored(model.learner, term.clock.now(), cost)
        own = {
            topics.feedback: model.feedback,
            topics.control: model.version.control if model.version else 0,
            topics.sampled: model.progress.sampled,
        }
        positions = retained(term, own, owed=[topics.feedback, topics.control])
        positions |= {**input_positions(term), topics.model: term.store.position}
        self._overtaken = Overtaken(term, model.progress.trail)
        super().__init__(term, positions, aside=[topics.control, topics.model])

    def offsets(self) -> dict[Partition, int]:
        return {**super().offsets(), self.term.topics.feedback: self.model.feedback}

    def turn(self, most: int) -> None:
        term, batches = self.term, self.gather(most)
        term.store.note_chunks(self.inbox.take_all(term.topics.model))
        if batches is not None:
            self._advance(batches)
            if self._has_command():
                self._obey(self.inbox.take_from(term.topics.control, 1))
        term.monitor.unsaved = self._schedule.is_stale(self.model.learner)

    def finish(self) -> None:
        if self.model.steps:
            self._store(Outbox(self.term.topics), "stop")

    def _advance(self, batches: list[ReadBatch]) -> None:
        term, model, outbox = self.term, self.model, Outbox(self.term.topics)
        overtaken, batches = self._overtaken.split(batches)
        for event in events(overtaken, term.topics):
            self.answer(outbox, model.classify(event, term.settings.explain))
        began = term.clock.now()
        for applied in model.apply(batches, term.topics, term.scanner, term.settings.explain):
            if isinstance(applied, Answered):
                self.answer(outbox, applied)
            else:
                outbox.add_lessons(applied)
        if batches:
            self._schedule.applied(term.clock.now() - began, outbox.has_lessons)
        reason = self._schedule.reason(model.learner, term.clock.now())
        if not model.is_replayable or (reason and (batches or model.steps)):
            self._store(outbox, reason or "true labels")
        elif batches or self.has_moved():
            self.committer.commit_step(outbox, self.offsets(), model, batches)

    def _store(self, outbox: Outbox, reason: str) -> None:
        cost = self.committer.commit_version(outbox, self.offsets(), self.model, reason)
        self._schedule.stored(self.model.learner, self.term.clock.now(), cost)

    def _has_command(self) -> bool:
        """A command jumps any backlog, but a forget waits for the true labels sent before it."""
        commands = self.inbox.waiting(self.term.topics.control)
        labels = self.inbox.waiting(self.term.topics.feedback)
        if commands and labels and labels.timestamps[0] <= commands.timestamps[0]:
            with suppress(ValueError):
                return not isinstance(read_command(commands.values[0]), Forget)
        return bool(commands)

    def _obey(self, batch: ReadBatch) -> None:
        term, outbox, offset = self.term, Outbox(self.term.topics), batch.offsets[0]
        try:
            steered = steer(term, self.model, read_command(batch.values[0]), offset)
            outcome = Outcome(offset, True, steered.message)
        except ValueError as error:
            fault = Fault("bad_command", str(error))
            steered, outcome = (
                Steered(self.model, "a refusal"),
                Outcome(offset, False, fault.detail),
            )
            if batch.values[0] is not None:
                outbox.add_dead_letters(events([batch], term.topics)[0], {0: fault})
        self.model = model = steered.model
        cost = self.committer.commit_version(
            outbox, self.offsets(), model, steered.message, outcome, steered.earlier
        )
        self._schedule.stored(model.learner, term.clock.now(), cost)
        if outcome.is_done:
            logger.info("%s: version %d", outcome.message, model.number)
        else:
            logger.warning("refused a command: %s", outcome.message)
