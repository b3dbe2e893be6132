"""Topics and their offsets, and the making of the other clients."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.protocol.consumer import OffsetSpec

from cercano_connectors.kafka.adapter import ClientLog
from cercano_connectors.kafka.interface import (
    Bounds,
    Member,
    Reader,
    Transactor,
    checked_bounds,
)
from cercano_connectors.kafka.kafka_python.client import client_config, connect_admin, translated
from cercano_connectors.kafka.kafka_python.consumers import KafkaPythonMember, KafkaPythonReader
from cercano_connectors.kafka.kafka_python.producers import (
    KafkaPythonProducer,
    KafkaPythonTransactor,
)
from cercano_connectors.kafka.records import Partition


class KafkaPythonLog(ClientLog):
    _translated = staticmethod(translated)

    def _open_admin(self) -> KafkaAdminClient:
        return connect_admin(self._connection)

    def _open_producer(self) -> KafkaPythonProducer:
        return KafkaPythonProducer(client_config(self._connection))

    def _topic_config(self, admin: Any, topic: str) -> Mapping[str, str]:
        found = admin.describe_configs([ConfigResource("topic", topic)], config_filter="all")
        if not (entries := found["topic"][topic]):  # the client drops the error itself
            raise errors.TopicAuthorizationFailedError("it needs DescribeConfigs")
        return {name: entry["value"] for name, entry in entries.items()}

    def count_partitions(self, topic: str) -> int:
        with self._asking(f"describe the topic {topic}") as admin:
            (found,) = admin.describe_topics([topic])
            error = errors.for_code(found["error_code"])
            if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
                raise error()
        return len(found["partitions"])

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        with (
            self._asking(f"create the topic {topic}") as admin,
            suppress(errors.TopicAlreadyExistsError),
        ):
            admin.create_topics({topic: {"num_partitions": partitions, "configs": dict(config)}})

    def bounds(self, partitions: Collection[Partition]) -> dict[Partition, Bounds]:
        starts = self._offsets(partitions, OffsetSpec.EARLIEST)
        ends = self._offsets(partitions, OffsetSpec.LATEST)
        return checked_bounds(partitions, starts, ends)

    def offset_at(self, partition: Partition, timestamp: int) -> int | None:
        offset = self._offsets([partition], timestamp)[partition]
        return offset if offset >= 0 else None

    def _offsets(self, partitions: Collection[Partition], which: Any) -> dict[Partition, int]:
        with self._asking("list offsets") as admin:
            found = admin.list_partition_offsets(
                {TopicPartition(*each): which for each in partitions}
            )
        return {Partition(*partition): entry.offset for partition, entry in found.items()}

    def reader(self, group: str, wait: float) -> Reader:
        return KafkaPythonReader(client_config(self._connection), wait)

    def join(self, group: str, topics: Sequence[str]) -> Member:
        return KafkaPythonMember(client_config(self._connection), group, topics)

    def transactor(self, identity: str) -> Transactor:
        return KafkaPythonTransactor(client_config(self._connection), identity)

    def close(self) -> None:
        admin = self._admin
        super().close()
        if admin is not None:
            admin.close()
