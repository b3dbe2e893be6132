"""What all of kafka-python's clients share: their settings and their errors."""

import json
import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.sasl.oauth import AbstractTokenProvider

from cercano_connectors.kafka.connection import Connection
from cercano_connectors.kafka.interface import (
    DEADLINE,
    AccessError,
    LogError,
    PolicyError,
    connection_error,
)
from cercano_connectors.kafka.oauth import fetch_token

DEADLINE_MS = int(DEADLINE * 1000)

_CLIENTS: tuple[Any, ...] = (KafkaAdminClient, KafkaConsumer, KafkaProducer)
_REFUSALS = (errors.SaslAuthenticationFailedError, ssl.SSLError, AccessError)
_POLICIES = (
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidReplicationFactorError,
    errors.InvalidRequestError,
)


class _Tokens(AbstractTokenProvider):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def token(self) -> str:
        return fetch_token(self._connection).text

    def extensions(self) -> dict[str, str]:
        return dict(self._connection.oauth_extensions)


def _shared_config(connection: Connection) -> dict[str, Any]:
    config: dict[str, Any] = {
        "bootstrap_servers": connection.addresses,
        "client_id": "cercano",
        "bootstrap_timeout_ms": DEADLINE_MS // 2,
        "request_timeout_ms": DEADLINE_MS,
        "reconnect_backoff_max_ms": 1000,
        # A transaction that follows another at once is told to retry; the default waits 100 ms.
        "retry_backoff_ms": 10,
        "security_protocol": connection.protocol,
        "sasl_mechanism": connection.sasl_mechanism,
        "sasl_plain_username": connection.sasl_username,
        "sasl_plain_password": connection.password(),
        "sasl_oauth_token_provider": _Tokens(connection),
    }
    if connection.is_encrypted:
        config["ssl_context"] = connection.tls_context()
    return config


def client_config(kind: Any, connection: Connection) -> dict[str, Any]:
    """The settings for a client class, with those of the user's properties that it knows."""
    given = {
        name.replace(".", "_"): _typed(text) for name, text in connection.client_properties.items()
    }
    if unknown := set(given).difference(*(each.DEFAULT_CONFIG for each in _CLIENTS)):
        raise ValueError(f"kafka-python has no client property {min(unknown)}")
    known = {name: value for name, value in given.items() if name in kind.DEFAULT_CONFIG}
    return _shared_config(connection) | known


def _typed(text: str) -> Any:
    """A number or a boolean, if the text spells one."""
    try:
        return json.loads(text)
    except ValueError:
        return text


@contextmanager
def translated(action: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        kind = PolicyError if isinstance(error, _POLICIES) else LogError
        is_refusal = isinstance(error, errors.AuthorizationError)
        raise (AccessError if is_refusal else kind)(f"cannot {action}: {error}") from error


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.causes: list[Exception] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.causes += [value for value in record.args or () if isinstance(value, Exception)]


def connect_admin(connection: Connection) -> KafkaAdminClient:
    """Whatever the cause, kafka-python tries until its timeout; the cause it only logs."""
    logger, complaints = logging.getLogger("kafka.net.manager"), _Complaints()
    logger.addHandler(complaints)
    try:
        for timeout_ms in (500, DEADLINE_MS // 2):  # a refusal need not wait for the second
            with suppress(errors.KafkaError):
                config = client_config(KafkaAdminClient, connection) | {
                    "bootstrap_timeout_ms": timeout_ms
                }
                return KafkaAdminClient(**config)
            for cause in complaints.causes:
                if isinstance(cause, _REFUSALS) or "[SSL" in str(cause):
                    raise connection_error(connection.bootstrap, str(cause), is_refusal=True)
    finally:
        logger.removeHandler(complaints)
    first = str(next(iter(complaints.causes), "no answer"))
    if connection.sasl_mechanism and "disconnected" in first:
        # The client often notices that the broker has hung up before it reads why.
        first = "the broker hung up, as it does on invalid credentials"
    raise connection_error(connection.bootstrap, first, is_refusal=False)
