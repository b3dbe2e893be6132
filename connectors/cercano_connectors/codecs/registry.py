"""The Schema Registry's framing, and the two look-ups of its REST API that a reader needs."""

import base64
import http.client
import ssl
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import msgspec

from cercano_connectors.codecs.faults import Fault, Unreadable
from cercano_connectors.codecs.limits import MAX_INPUT_BYTES, GivenHeaders

ID_HEADER = "__value_schema_id"
CACHED_SCHEMAS = 1000
MAX_REFERENCES = 100
TIMEOUT_SECONDS = 3  # well within the consumer group's timeout, and the time allowed to stop

_FRAME_SIZES = {b"\x00": 5, b"\x01": 17}  # a magic byte, then an id or a GUID
_NOT_FOUND = {40401, 40402, 40403}  # subject, version, schema

SchemaId = int | uuid.UUID
AvroReader = Callable[[bytes], Any]


class RegistryUnavailable(Exception):
    """The registry did not answer. The records may be good: wait, and decode them again."""


class _Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class _Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None  # left out for Avro
    references: list[_Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int


def header_id(headers: GivenHeaders | None) -> bytes | None:
    return dict(headers).get(ID_HEADER) if headers else None


def split_frame(value: bytes, headers: GivenHeaders | None) -> tuple[SchemaId | None, bytes]:
    """The schema that a record names, in its header or its first bytes, and the payload."""
    header = header_id(headers)
    frame = header or value
    size = _FRAME_SIZES.get(frame[:1])
    if size is None or len(frame) < size:
        return None, value
    schema_id = uuid.UUID(bytes=frame[1:size]) if frame[0] else int.from_bytes(frame[1:size])
    return schema_id, value if header else value[size:]


class SchemaRegistry:
    """A client that remembers the schemas it has fetched, which never change."""

    def __init__(
        self,
        url: str,
        *,
        user: str | None = None,
        password: str | None = None,
        token: str | None = None,
        ca_file: str | Path | None = None,
        cert_file: str | Path | None = None,
        key_file: str | Path | None = None,
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("the schema registry's address must start with http:// or https://")
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
        if user is None and parts.username:
            user, password = unquote(parts.username), unquote(parts.password or "")
        self._authorization = _authorization(user, password, token)
        self._tls = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            self._tls.load_cert_chain(cert_file, key_file)
        self._reader = lru_cache(CACHED_SCHEMAS)(self._fetch_reader)
        self._misses: dict[SchemaId, Fault] = {}

    def avro_reader(self, schema_id: SchemaId) -> AvroReader | None:
        """What reads a payload of this schema, or None if the payload is JSON."""
        if schema_id not in self._misses:
            try:
                return self._reader(schema_id)
            except Unreadable as error:
                self._misses[schema_id] = error.fault
        raise Unreadable(self._misses[schema_id].cause, self._misses[schema_id].detail)

    def forget_misses(self) -> None:
        """A miss holds for one batch only, since the schema may yet be registered."""
        self._misses.clear()

    def _fetch_reader(self, schema_id: SchemaId) -> AvroReader | None:
        if isinstance(schema_id, int) and schema_id >= 2**31:  # ids are signed
            raise Unreadable("unknown_schema", f"{schema_id} is no schema id")
        schema = self._get(
            f"schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}"
        )
        if schema.schema_type == "JSON":
            return None
        if schema.schema_type not in (None, "AVRO"):
            detail = f"schema {schema_id} is {schema.schema_type}; Avro and JSON Schema are read"
            raise Unreadable("unsupported_schema", detail)
        from cercano_connectors.codecs.avro import compile_reader

        return compile_reader(self._with_references(schema, set()))

    def _with_references(self, schema: _Schema, seen: set[_Reference]) -> list[str]:
        """The texts that a schema needs, each after those that it needs itself."""
        texts = []
        for reference in schema.references or ():
            if reference in seen:
                continue
            seen.add(reference)
            if len(seen) > MAX_REFERENCES:
                raise Unreadable("unsupported_schema", f"more than {MAX_REFERENCES} references")
            path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
            texts += self._with_references(self._get(f"{path}?deleted=true"), seen)
        return [*texts, schema.schema]

    def _get(self, path: str) -> _Schema:
        try:
            status, body = self._request(path)
            if status == 200:
                return msgspec.json.decode(body, type=_Schema)
            # A 404 with no such code comes from a wrong address, not from a missing schema.
            if status == 404 and msgspec.json.decode(body, type=_Refusal).error_code in _NOT_FOUND:
                raise Unreadable("unknown_schema", f"the registry has no {path}")
            problem = f"answered with HTTP status {status}"
        except msgspec.DecodeError:
            problem = "does not answer as a Schema Registry does"
        except (OSError, http.client.HTTPException) as error:
            problem = f"cannot be reached: {getattr(error, 'reason', error)}"
        raise RegistryUnavailable(f"the schema registry at {self.url} {problem}")

    def _request(self, path: str) -> tuple[int, bytes]:
        request = urllib.request.Request(f"{self.url}/{path}")
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS, context=self._tls)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read(MAX_INPUT_BYTES)


def _authorization(user: str | None, password: str | None, token: str | None) -> str | None:
    if token:
        return f"Bearer {token.strip()}"
    if user:
        return "Basic " + base64.b64encode(f"{user}:{password or ''}".encode()).decode()
    return None
