"""A named daemon as the commands see it: through its topics alone."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import msgspec

from cercano.learner import Learner
from cercano_connectors.log import Clock, Log, Parcel, Scanner, connect
from cercano_connectors.log.interface import MAX_BATCH_BYTES
from cercano_connectors.service.commands import Command
from cercano_connectors.service.configuration import Configuration
from cercano_connectors.service.manifest import Outcome
from cercano_connectors.service.store import Store
from cercano_connectors.service.topics import Places

_LABELS_A_WRITE = 1000
_REVIEWS_SEARCHED = 20_000


class Remote:
    def __init__(self, log: Log, name: str, scanner: Scanner, clock: Clock) -> None:
        self._log, self._places = log, Places(name)
        self._scanner, self._clock = scanner, clock
        self.store = Store(scanner, self._places.model)
        if log.count_partitions(self._places.model.topic):
            self.store.refresh()
        self.manifest = self.store.require()

    def learner(self, version: int | None = None) -> Learner:
        chosen = self.manifest.newest if version is None else self.manifest.version(version)
        return self.store.load(chosen.blob)

    def send(self, command: Command) -> int:
        if len(value := msgspec.json.encode(command)) > MAX_BATCH_BYTES // 2:
            raise ValueError("that is too many ids for one command; split them over several")
        return self._log.write(Parcel(self._places.control, [value]))

    def outcome(self, offset: int, seconds: float) -> Outcome | None:
        """What the leader made of the command at this offset, if it answers in time."""
        deadline = self._clock.now() + seconds
        while self.store.refresh() and self._clock.now() < deadline:
            self.manifest = self.store.require()
            for outcome in self.manifest.outcomes:
                if outcome.offset == offset:
                    return outcome
            self._clock.sleep(0.2)
        return None

    def teach(self, feedback: Sequence[dict[str, Any]]) -> None:
        for start in range(0, len(feedback), _LABELS_A_WRITE):
            values = list(map(msgspec.json.encode, feedback[start : start + _LABELS_A_WRITE]))
            self._log.write(Parcel(self._places.feedback, values))

    def open_reviews(self, limit: int) -> list[dict[str, Any]]:
        """The latest review records whose source no true label has named."""
        place = self._places.review
        start = self._log.bounds([place])[place].end - max(_REVIEWS_SEARCHED, 4 * limit)
        runs = self._scanner.scan_from(place, start)
        reviews = {source: value for run in runs for source, value in _by_source(run.values)}
        for run in self._scanner.scan_from(self._places.feedback):
            for source, _ in _by_source(run.values):
                reviews.pop(source, None)
        return list(map(msgspec.json.decode, list(reviews.values())[-limit:]))


class _Sourced(msgspec.Struct):
    source: str = ""


def _by_source(values: Sequence[bytes | None]) -> Iterator[tuple[str, bytes]]:
    decoder = msgspec.json.Decoder(_Sourced | list[_Sourced])
    for value in filter(None, values):
        with suppress(ValueError, RecursionError):  # the daemon has made a dead letter of it
            found = decoder.decode(value)
            for each in found if isinstance(found, list) else [found]:
                if each.source:
                    yield each.source, value


@contextmanager
def reach(configuration: Configuration) -> Iterator[Remote]:
    name, clock = configuration.settings.name, Clock()
    with (
        closing(connect(configuration.connection)) as log,
        closing(Scanner(log, name, clock)) as scanner,
    ):
        yield Remote(log, name, scanner, clock)
