"""What an instance holds for one generation of the group, and drops at its end or any failure."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

from cercano.review import ReviewPicker
from cercano_connectors.codecs import SchemaRegistry
from cercano_connectors.config.settings import Settings
from cercano_connectors.daemon.learning.model import Model
from cercano_connectors.daemon.store.manifest import Intake, Manifest
from cercano_connectors.daemon.store.store import Store
from cercano_connectors.daemon.topics import Topics, count_input
from cercano_connectors.kafka import Clock, Generation, Log, Member, Partition, Scanner
from cercano_connectors.monitoring import Monitor

logger = logging.getLogger(__name__)

_FETCH_WAIT = 0.3  # seconds; an idle daemon asks the broker this often


@dataclass(frozen=True)
class Instance:
    """What lasts as long as the process."""

    identity: str  # the transactional id
    settings: Settings
    intake: Intake
    topics: Topics
    log: Log
    clock: Clock
    monitor: Monitor
    picker: ReviewPicker
    registry: SchemaRegistry | None
    seed: Callable[[], Model]  # gives the first model, should the topic hold none


class Term:
    """`tick` is called during whatever takes long; it raises when the term is over."""

    def __init__(
        self,
        instance: Instance,
        member: Member,
        generation: Generation,
        tick: Callable[[], None],
        clients: ExitStack,
    ) -> None:
        self.instance, self.generation, self.tick = instance, generation, tick
        self.settings, self.intake, self.topics = (
            instance.settings,
            instance.intake,
            instance.topics,
        )
        self.log, self.clock, self.monitor = instance.log, instance.clock, instance.monitor
        self.is_leader = self.topics.feedback in generation.partitions
        self.own = sorted(generation.partitions - {self.topics.feedback})
        partitions = count_input(self.log, self.topics.input)
        self.inputs = [Partition(self.topics.input, number) for number in range(partitions)]

        # First settle our own last transaction, then wait for those of the partitions' last owners.
        # Only after that does the model topic show all that they did.
        self.transactor = clients.enter_context(closing(self.log.transactor(instance.identity)))
        self.committed = member.committed([*self.own, self.topics.feedback])
        self.reader = clients.enter_context(closing(self.log.reader(self.topics.name, _FETCH_WAIT)))
        self.scanner = clients.enter_context(closing(self.open_scanner()))
        self.store = Store(self.scanner, self.topics.model)
        if (manifest := self.store.refresh()) and manifest.intake.input != self.intake.input:
            raise ValueError(f"another instance has started this name on {manifest.intake.input}")

    def open_scanner(self) -> Scanner:
        return Scanner(self.log, self.topics.name, self.clock, self.tick)

    def load(self, manifest: Manifest, data: bytes | None = None) -> Model:
        """The newest version, from `data` if its bytes are at hand."""
        learner = self.store.load(manifest.newest.blob, data)
        return Model.stored(learner, manifest, self.instance.registry)

    def show(self, model: Model) -> None:
        if version := model.version:
            self.monitor.model(version.number, version.written / 1000, version.blob.size)
            logger.debug("at version %d of the model (%s)", version.number, version.reason)
