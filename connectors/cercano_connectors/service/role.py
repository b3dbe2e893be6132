"""What a leader and a follower share: gathering batches at the pace of the commits."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from cercano_connectors.log import LogError, Place, Run
from cercano_connectors.service.committer import Committer
from cercano_connectors.service.inbox import Inbox
from cercano_connectors.service.model import Answered, Model
from cercano_connectors.service.outbox import Outbox
from cercano_connectors.service.term import Term

IDLE_POLL = 0.3  # seconds
_NAP = 0.03  # seconds between polls while a batch gathers
_LAG_INTERVAL = 2.0
_SILENT_LOOKS = 20


class Role(ABC):
    model: Model

    def __init__(
        self, term: Term, positions: Mapping[Place, int], aside: Collection[Place]
    ) -> None:
        self.term = term
        self.committer = Committer(term)
        self.inbox = Inbox(term.reader, positions, term.topics, term.clock, aside)
        self._batch_due = self._lag_due = term.clock.now()
        self._has_taken = False
        self._silences = dict.fromkeys(positions, (-1, 0))

    @abstractmethod
    def turn(self, most: int) -> None:
        """Poll once, and commit a batch of up to `most` records if one is due."""

    @abstractmethod
    def finish(self) -> None:
        """Leave things so that the next start is quick."""

    def gather(self, most: int) -> list[Run] | None:
        """The next batch, which may be empty, or None if it is not yet time for one."""
        clock, inbox = self.term.clock, self.inbox
        ready = inbox.ready()
        if not inbox.fills_a_batch(ready, most):
            wait = max(0.0, min(_NAP, self._batch_due - clock.now()))
            if ready and not inbox.is_behind():
                clock.sleep(wait)  # fewer and fuller fetches
                inbox.fill(0)
            else:
                inbox.fill(wait if ready else _NAP if self._has_taken else IDLE_POLL)
            if clock.now() < self._batch_due:
                return None
        batch = inbox.take(most)
        if batch:
            self._batch_due = clock.now() + self.term.settings.commit_interval
        self._has_taken = bool(batch)
        return batch

    def offsets(self) -> dict[Place, int]:
        """The offsets processed, which are not those fetched."""
        return {place: self.inbox.position(place) for place in self.term.own}

    def has_moved(self) -> bool:
        """Offsets move without records too, past the markers of an input's own transactions."""
        return not self.offsets().items() <= self.term.committed.items()

    def answer(self, outbox: Outbox, answered: Answered) -> None:
        outbox.add_answers(answered, self.model)
        outbox.add_reviews(answered, self.model, self.term.instance.picker)

    def watch(self) -> None:
        """Keep the monitor current. Asking for the lag also shows that the broker is there."""
        term = self.term
        term.monitor.watch(self.model.learner)
        if term.clock.now() < self._lag_due:
            return
        self._lag_due = term.clock.now() + _LAG_INTERVAL
        bounds = term.log.bounds(self._silences)
        for place, (position, looks) in self._silences.items():
            fetched = self.inbox.fetched(place)
            is_silent = position == fetched < bounds[place].end and not self.inbox.waiting(place)
            self._silences[place] = fetched, looks + 1 if is_silent else 0
            if is_silent and looks >= _SILENT_LOOKS:  # a client can fall silent without an error
                raise LogError(f"{place} has lag, and gives no records; is a transaction open?")
        lag = {at.partition: max(0, bounds[at].end - self.inbox.position(at)) for at in term.own}
        term.monitor.lag = lag
        if not any(lag.values()):
            term.monitor.progress()
