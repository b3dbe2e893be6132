"""Kafka behind one narrow interface: on kafka-python, on confluent-kafka, and in memory."""

import logging
from importlib.util import find_spec

from cercano_connectors.kafka.clock import Clock
from cercano_connectors.kafka.connection import Connection
from cercano_connectors.kafka.interface import (
    AccessError,
    Bounds,
    Generation,
    Log,
    LogError,
    Member,
    PolicyError,
    Position,
    Reader,
    Topic,
    Transactor,
)
from cercano_connectors.kafka.oauth import fetch_token
from cercano_connectors.kafka.records import Headers, Partition, ReadBatch, WriteBatch
from cercano_connectors.kafka.scanner import Scanner

__all__ = [
    "AccessError",
    "Bounds",
    "Clock",
    "Connection",
    "Generation",
    "Headers",
    "Log",
    "LogError",
    "Member",
    "Partition",
    "PolicyError",
    "Position",
    "ReadBatch",
    "Reader",
    "Scanner",
    "Topic",
    "Transactor",
    "WriteBatch",
    "connect",
]

# The clients log each retry. What comes of the retries is raised, and said once.
logging.getLogger("kafka").addHandler(logging.NullHandler())


def connect(connection: Connection) -> Log:
    """Reach the cluster, or raise a `LogError` that says why not."""
    # Within a client, these failures would lose their causes.
    if connection.is_encrypted:
        connection.tls_context()
    if connection.sasl_mechanism == "OAUTHBEARER":
        fetch_token(connection)
    has_confluent = find_spec("confluent_kafka") is not None
    if connection.client == "confluent-kafka" and not has_confluent:
        raise ValueError("confluent-kafka is not installed: pip install 'cercano[fast]'")
    if has_confluent and connection.client != "kafka-python":
        from cercano_connectors.kafka.confluent import ConfluentLog

        return ConfluentLog(connection)
    from cercano_connectors.kafka.kafka_python import KafkaPythonLog

    return KafkaPythonLog(connection)
