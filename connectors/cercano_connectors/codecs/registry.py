"""The Schema Registry's framing, and the two look-ups of its REST API that a reader needs."""

import ssl
import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode, urlsplit

import msgspec

from cercano_connectors.codecs.faults import Fault, Unreadable
from cercano_connectors.codecs.limits import MAX_INPUT_BYTES, GivenHeaders
from cercano_connectors.credentials import reveal

if TYPE_CHECKING:
    import httpx2

ID_HEADER = "__value_schema_id"
CACHED_SCHEMAS = 1000
MAX_REFERENCES = 100
TIMEOUT_SECONDS = 3  # well within the consumer group's timeout, and the time allowed to stop

_FRAME_SIZES = {b"\x00": 5, b"\x01": 17}  # a magic byte, then an id or a GUID
_NOT_FOUND = {40401, 40402, 40403}  # subject, version, schema
_NO_SUCH_ROUTE = {400, 404, 405, 422, 501}
_PROBE = f"schemas/ids/{2**31 - 1}"  # every registry has the route, and none has the schema

SchemaId = int | uuid.UUID
PayloadReader = Callable[[bytes], Any]


class RegistryUnavailable(Exception):
    """The registry did not answer. The records may be good: wait, and decode them again."""


class _Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int
    name: str = ""


class _Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None  # left out for Avro
    references: list[_Reference] | None = None
    subject: str | None = None  # outside the default context, as :.CONTEXT:SUBJECT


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
    # Protobuf's frame goes on with the message's place in its schema.
    return schema_id, frame[size:] + value if header else value[size:]


class SchemaRegistry:
    """A client that remembers the schemas it has fetched, which never change.

    `secret_file` holds the user's password or, with no user, a token. It is read for each request,
    and the certificates after each failure, so that all can be rotated.
    """

    def __init__(
        self,
        url: str,
        *,
        user: str | None = None,
        password: str | None = None,
        token: str | None = None,
        secret_file: Path | None = None,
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
        self._user, self._secret = (None, token) if token else (user, password)
        self._secret_file = secret_file
        self._tls_files = ca_file, cert_file, key_file
        self._client: httpx2.Client | None = self._open_client()
        self._reader = lru_cache(CACHED_SCHEMAS)(self._fetch_reader)
        self._misses: dict[tuple[SchemaId, str | None], Fault] = {}

    def reader(self, schema_id: SchemaId, topic: str | None = None) -> PayloadReader | None:
        """What reads a payload of this schema, or None if the payload is JSON.

        Each context of a registry has its own ids. The topic's subject tells which is meant.
        """
        key = schema_id, topic if isinstance(schema_id, int) else None
        if key not in self._misses:
            try:
                return self._reader(*key)
            except Unreadable as error:
                self._misses[key] = error.fault
        raise Unreadable(self._misses[key].cause, self._misses[key].detail)

    def forget_misses(self) -> None:
        """A miss holds for one batch only, since the schema may yet be registered."""
        self._misses.clear()

    def _fetch_reader(self, schema_id: SchemaId, topic: str | None) -> PayloadReader | None:
        if isinstance(schema_id, int) and schema_id >= 2**31:  # ids are signed
            raise Unreadable("unknown_schema", f"{schema_id} is no schema id")
        path = f"schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}"
        query = {"subject": f"{topic}-value"} if topic else {}
        schema = self._get(f"{path}?{urlencode(query)}".rstrip("?"))
        if schema.schema_type == "JSON":
            return None
        if schema.schema_type in (None, "AVRO"):
            from cercano_connectors.codecs.schemas import avro

            return avro.compile_reader([text for _, text in self._files("", schema, {}, set())])
        if schema.schema_type == "PROTOBUF":
            from cercano_connectors.codecs.schemas import protobuf

            compiled = {"format": "serialized"}  # a descriptor, in place of the .proto text
            schema = self._get(f"{path}?{urlencode(query | compiled)}")
            return protobuf.compile_reader(self._files(path, schema, compiled, set()))
        raise Unreadable("unsupported_schema", f"schema {schema_id} is {schema.schema_type}")

    def _files(
        self, name: str, schema: _Schema, query: dict[str, str], seen: set[str]
    ) -> list[tuple[str, str]]:
        """The names and texts that a schema needs, each after those that it needs itself."""
        files = []
        for reference in schema.references or ():
            if (key := reference.name or reference.subject) in seen:
                continue
            seen.add(key)
            if len(seen) > MAX_REFERENCES:
                raise Unreadable("unsupported_schema", f"more than {MAX_REFERENCES} references")
            subject = _in_context(reference.subject, schema.subject)
            path = f"subjects/{quote(subject, safe='')}/versions/{reference.version}"
            found = self._get(f"{path}?{urlencode(query | {'deleted': 'true'})}")
            found.subject = subject
            files += self._files(reference.name, found, query, seen)
        return [*files, (name, schema.schema)]

    def _get(self, path: str) -> _Schema:
        try:
            status, body = self._request(path)
            if len(body) > MAX_INPUT_BYTES:
                raise Unreadable("unsupported_schema", f"{path} is over {MAX_INPUT_BYTES:,} bytes")
            if status == 200:
                return msgspec.json.decode(body, type=_Schema)
            # A refusal with no code comes from a wrong address, or from a registry that lacks the
            # route, as older ones do for GUIDs. Only the first is worth waiting out.
            if _is_missing(status, body) or (
                status in _NO_SUCH_ROUTE and _is_missing(*self._request(_PROBE))
            ):
                raise Unreadable("unknown_schema", f"the registry has no {path}")
            problem = f"answered with HTTP status {status}"
        except (msgspec.DecodeError, RecursionError):
            problem = "does not answer as a Schema Registry does"
        except OSError as error:
            problem = f"cannot be reached: {error}"
        if self._client:
            self._client.close()
        self._client = None
        raise RegistryUnavailable(f"the schema registry at {self.url} {problem}")

    def _request(self, path: str) -> tuple[int, bytes]:
        """The status, and the body up to just past the limit. Raises OSError."""
        import httpx2

        self._client = self._client or self._open_client()
        secret = reveal(self._secret, self._secret_file) or ""
        login = (self._user, secret) if self._user else None
        bearer = {"Authorization": f"Bearer {secret.strip()}"} if secret and not login else None
        body = bytearray()
        try:
            with self._client.stream("GET", path, auth=login, headers=bearer) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_INPUT_BYTES:
                        break
        except (httpx2.LocalProtocolError, UnicodeError):  # their texts would quote the header
            raise OSError("the token holds characters that a header cannot") from None
        except httpx2.HTTPError as error:
            raise OSError(str(error) or type(error).__name__) from error
        return response.status_code, bytes(body)

    def _open_client(self) -> "httpx2.Client":
        import httpx2

        ca_file, cert_file, key_file = self._tls_files
        tls = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            tls.load_cert_chain(cert_file, key_file)
        return httpx2.Client(
            base_url=self.url, verify=tls, timeout=TIMEOUT_SECONDS, follow_redirects=True
        )


def _in_context(subject: str, referrer: str | None) -> str:
    """A reference that names no context means that of the schema which holds it."""
    if subject.startswith(":.") or not (referrer and referrer.startswith(":.")):
        return subject
    return f":{referrer.split(':')[1]}:{subject}"


def _is_missing(status: int, body: bytes) -> bool:
    """Whether a registry says, in its own terms, that it has no such schema."""
    try:
        return status == 404 and msgspec.json.decode(body, type=_Refusal).error_code in _NOT_FOUND
    except msgspec.DecodeError:
        return False
