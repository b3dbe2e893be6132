"""What all of confluent-kafka's clients share: their settings and their errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from cercano_connectors.kafka.connection import Connection
from cercano_connectors.kafka.interface import AccessError, LogError, PolicyError
from cercano_connectors.kafka.oauth import fetch_token

_KINDS = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: AccessError,
    KafkaError.GROUP_AUTHORIZATION_FAILED: AccessError,
    KafkaError.TOPIC_AUTHORIZATION_FAILED: AccessError,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: AccessError,
    KafkaError.POLICY_VIOLATION: PolicyError,
    KafkaError.INVALID_CONFIG: PolicyError,
    KafkaError.INVALID_REPLICATION_FACTOR: PolicyError,
    KafkaError.INVALID_REQUEST: PolicyError,
}


def client_config(connection: Connection) -> dict[str, Any]:
    config: dict[str, Any] = {
        "bootstrap.servers": connection.bootstrap,
        "client.id": "cercano",
        "logger": logging.getLogger("kafka"),
        "enable.metrics.push": False,
        "allow.auto.create.topics": False,
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        # A transaction that follows another at once is told to retry; the default waits 100 ms.
        "retry.backoff.ms": 10,
        # A failure leads to a new client anyway. librdkafka's own recovery drops the brokers that
        # it knew, and with them a transaction's pending request, which then never ends.
        "metadata.recovery.strategy": "none",
        "security.protocol": connection.protocol,
        "ssl.ca.location": connection.tls_ca,
        "ssl.certificate.location": connection.tls_cert,
        "ssl.key.location": connection.tls_key,
        "ssl.key.password": connection.key_password(),
        "sasl.mechanism": connection.sasl_mechanism,
    }
    if connection.sasl_mechanism == "OAUTHBEARER":
        extensions = dict(connection.oauth_extensions)
        config["oauth_cb"] = lambda _: (*fetch_token(connection), "", extensions)
    else:
        config["sasl.username"] = connection.sasl_username
        config["sasl.password"] = connection.password()
    config |= connection.client_properties
    return {name: value for name, value in config.items() if value is not None}


@contextmanager
def translated(action: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        kind = _KINDS.get(error.code(), LogError)
        raise kind(f"cannot {action}: {error.str():.200}") from exception
    except TimeoutError as exception:
        raise LogError(f"cannot {action}: no answer in time") from exception
