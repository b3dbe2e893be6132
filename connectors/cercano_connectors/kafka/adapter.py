"""What the adapters of the two clients share: when clients are opened, and when dropped."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from cercano_connectors.kafka.connection import Connection
from cercano_connectors.kafka.interface import LogError, Topic
from cercano_connectors.kafka.records import WriteBatch


class Adapter(ABC):
    @staticmethod
    @abstractmethod
    def _translated(action: str) -> AbstractContextManager[None]:
        """Turn the client's errors into a `LogError` that says "cannot {action}"."""


class ClientProducer(Adapter):
    _producer: Any

    @abstractmethod
    def deliver(self, batches: Sequence[WriteBatch]) -> list[Any]:
        """Block until the broker has every record, and give the client's receipts."""

    @abstractmethod
    def write(self, batch: WriteBatch) -> int:
        """Deliver a batch, and give its first offset."""

    @abstractmethod
    def close(self) -> None:
        """Drop whatever has not been delivered."""

    def _writing(self, batches: Sequence[WriteBatch]) -> AbstractContextManager[None]:
        topics = {batch.partition.topic for batch in batches}
        return self._translated("write to " + ", ".join(topics))


class ClientTransactor(ClientProducer):
    def _init_transactions(self, identity: str, *arguments: Any) -> None:
        try:
            with self._translated(f"start transactions as {identity}"):
                self._producer.init_transactions(*arguments)
        except BaseException:
            self.close()
            raise

    def begin(self) -> None:
        with self._translated("begin a transaction"):
            self._producer.begin_transaction()

    def send(self, batches: Sequence[WriteBatch]) -> None:
        self.deliver(batches)


class ClientLog(Adapter):
    """Holds an admin client and a producer. A failure drops both; the next call opens new ones."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._producer: ClientProducer | None = None
        self._admin: Any = self._open_admin()

    @abstractmethod
    def _open_admin(self) -> Any: ...

    @abstractmethod
    def _open_producer(self) -> ClientProducer: ...

    @abstractmethod
    def _topic_config(self, admin: Any, topic: str) -> Mapping[str, str]: ...

    @abstractmethod
    def count_partitions(self, topic: str) -> int: ...

    def describe(self, topic: str) -> Topic | None:
        if not (partitions := self.count_partitions(topic)):
            return None
        with self._asking(f"see the configuration of {topic}") as admin:
            return Topic(partitions, self._topic_config(admin, topic))

    def write(self, batch: WriteBatch) -> int:
        self._producer = self._producer or self._open_producer()
        with self._closing_on_failure():
            return self._producer.write(batch)

    def close(self) -> None:
        if self._producer is not None:
            self._producer.close()
        self._producer = self._admin = None

    @contextmanager
    def _asking(self, action: str) -> Iterator[Any]:
        if self._admin is None:
            self._admin = self._open_admin()
        with self._closing_on_failure(), self._translated(action):
            yield self._admin

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except LogError:
            self.close()
            raise
