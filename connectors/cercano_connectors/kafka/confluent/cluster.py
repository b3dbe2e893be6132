"""Topics and their offsets, and the making of the other clients."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)

from cercano_connectors.kafka.adapter import ClientLog
from cercano_connectors.kafka.confluent.client import client_config, translated
from cercano_connectors.kafka.confluent.consumers import ConfluentMember, ConfluentReader
from cercano_connectors.kafka.confluent.producers import ConfluentProducer, ConfluentTransactor
from cercano_connectors.kafka.interface import (
    DEADLINE,
    Bounds,
    Member,
    Reader,
    Transactor,
    checked_bounds,
    connection_error,
)
from cercano_connectors.kafka.records import Partition

_LONGEST = DEADLINE + 1  # for a future, whose own timeout should have ended it


class ConfluentLog(ClientLog):
    _translated = staticmethod(translated)

    def _open_admin(self) -> AdminClient:
        """librdkafka tries for ever, and tells the cause of a failure only to a callback."""
        causes: list[KafkaError] = []

        def note(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                causes[:] = [error]

        config = client_config(self._connection)
        config["error_cb"] = note
        with translated("start a client"):
            admin = AdminClient(config)
        cause, is_refusal, deadline = "no answer", False, time.monotonic() + DEADLINE / 2
        while not is_refusal and time.monotonic() < deadline:
            if admin.describe_cluster(request_timeout=1).exception() is None:
                return admin
            admin.poll(0)
            for error in causes:
                cause = error.str()
                is_refusal = error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL)
        raise connection_error(self._connection.bootstrap, cause, is_refusal=is_refusal)

    def _open_producer(self) -> ConfluentProducer:
        return ConfluentProducer(client_config(self._connection))

    @contextmanager
    def _asking(self, action: str) -> Iterator[Any]:
        with super()._asking(action) as admin:
            admin.poll(0)  # nothing else drains its queue of errors and log lines
            yield admin

    def _topic_config(self, admin: Any, topic: str) -> Mapping[str, str]:
        resource = ConfigResource("topic", topic)
        found = admin.describe_configs([resource], request_timeout=DEADLINE)
        return {name: entry.value for name, entry in found[resource].result(_LONGEST).items()}

    def count_partitions(self, topic: str) -> int:
        with self._asking(f"describe the topic {topic}") as admin:
            found = admin.list_topics(topic, DEADLINE).topics[topic]
            if found.error and found.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise KafkaException(found.error)
        return len(found.partitions)

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        new = NewTopic(topic, partitions, config=dict(config))
        with self._asking(f"create the topic {topic}") as admin:
            error = admin.create_topics([new], request_timeout=DEADLINE)[topic].exception(_LONGEST)
            if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise error

    def bounds(self, partitions: Collection[Partition]) -> dict[Partition, Bounds]:
        starts = self._offsets(partitions, OffsetSpec.earliest())
        ends = self._offsets(partitions, OffsetSpec.latest())
        return checked_bounds(partitions, starts, ends)

    def offset_at(self, partition: Partition, timestamp: int) -> int | None:
        for _ in range(2):  # a dropped connection gives -1 too, which `bounds` then shows up
            if (
                offset := self._offsets([partition], OffsetSpec.for_timestamp(timestamp))[partition]
            ) >= 0:
                return offset
            self.bounds([partition])
        return None

    def _offsets(self, partitions: Collection[Partition], which: Any) -> dict[Partition, int]:
        asked, deadline = {TopicPartition(*at): which for at in partitions}, time.monotonic() + 3
        isolation = IsolationLevel.READ_UNCOMMITTED
        with self._asking("list offsets") as admin:
            while True:
                found = admin.list_offsets(
                    asked, isolation_level=isolation, request_timeout=DEADLINE
                )
                errors = filter(None, (future.exception(_LONGEST) for future in found.values()))
                codes = {error.args[0].code() for error in errors}
                # The partitions of a new topic take a moment to get their leaders.
                if codes != {KafkaError.NOT_LEADER_FOR_PARTITION} or time.monotonic() > deadline:
                    break
                time.sleep(0.05)
            return {
                Partition(at.topic, at.partition): got.result().offset for at, got in found.items()
            }

    def reader(self, group: str, wait: float) -> Reader:
        return ConfluentReader(client_config(self._connection), group, wait)

    def join(self, group: str, topics: Sequence[str]) -> Member:
        return ConfluentMember(client_config(self._connection), group, topics)

    def transactor(self, identity: str) -> Transactor:
        return ConfluentTransactor(client_config(self._connection), identity)
