"""Reading Avro, with schemas under which a few bytes cannot take unbounded time or memory."""

import io
import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import fastavro

from cercano_connectors.codecs.faults import Unreadable
from cercano_connectors.codecs.limits import MAX_DEPTH
from cercano_connectors.codecs.schemas.decimals import MAX_DIGITS

MAX_EMPTY_VALUES = 1000


def compile_reader(texts: list[str]) -> Callable[[bytes], Any]:
    """A reader for the last of these schemas; the others define names that it uses."""
    named: dict[str, Any] = {}
    try:
        *referenced, own = (_bare(json.loads(text)) for text in texts)
        for schema in referenced:
            fastavro.parse_schema(schema, named)
        # Only a parsed record remembers the names that it uses, so the schema travels inside one.
        fields = [{"name": "v", "type": own}]
        holder = fastavro.parse_schema({"type": "record", "name": "_V", "fields": fields}, named)
    except Exception as error:  # fastavro raises many kinds, built-in ones too
        raise Unreadable("unsupported_schema", f"the schema is not valid Avro: {error}") from None
    _Survey(named).measure(holder, 0)

    def read(payload: bytes) -> Any:
        stream = io.BytesIO(payload)
        try:
            held: Any = fastavro.schemaless_reader(stream, holder, None)
        except Exception as error:
            detail = f"the value does not follow its schema: {error!r}"
            raise Unreadable("broken_avro", detail) from None
        if stream.tell() < len(payload):
            raise Unreadable("broken_avro", "the value is longer than its schema allows")
        return held["v"]

    return read


def _bare(schema: Any) -> Any:
    """The schema less what does not shape its bytes, and could only make a valid value fail.

    A writer's defaults are never used. A time or a uuid is read as the number or text that it is.
    """
    if isinstance(schema, list):
        return list(map(_bare, schema))
    if not isinstance(schema, dict):
        return schema
    dropped = {"default"} if _is_worth_converting(schema) else {"default", "logicalType"}
    return {
        key: _bare(value) if key in ("type", "fields", "items", "values") else value
        for key, value in schema.items()
        if key not in dropped
    }


def _is_worth_converting(schema: dict[str, Any]) -> bool:
    """Whether the bytes are a uuid or a decimal. By the specification, an invalid one is not."""
    kind, size = schema.get("logicalType"), schema.get("size")
    if kind != "decimal":
        return kind == "uuid" and size == 16
    precision, scale = schema.get("precision"), schema.get("scale", 0)
    most = MAX_DIGITS if size is None else min(MAX_DIGITS, math.log10(2) * (8 * size - 1))
    return (
        type(precision) is int and type(scale) is int and 0 <= scale <= precision <= most
    ) and precision > 0


class _Extent(NamedTuple):
    depth: int
    empty_values: int  # the values that a type yields from no bytes; 0 if it takes any byte


class _Survey:
    """Refuses recursion, which could overflow the stack, and repeats of what takes no bytes."""

    def __init__(self, named: dict[str, Any]) -> None:
        self._named = named
        self._extents: dict[str, _Extent] = {}

    def measure(self, schema: Any, depth: int) -> _Extent:
        if depth > MAX_DEPTH:
            raise _unsupported(f"is recursive, or nested more than {MAX_DEPTH} deep")
        if isinstance(schema, list):
            return _Extent(max((self.measure(one, depth).depth for one in schema), default=0), 0)
        if isinstance(schema, dict):
            return self._measure_complex(schema, depth)
        if schema not in self._named:
            return _Extent(0, int(schema == "null"))
        if schema not in self._extents:
            self._extents[schema] = self.measure(self._named[schema], depth)
        return self._extents[schema]

    def _measure_complex(self, schema: dict[str, Any], depth: int) -> _Extent:
        kind = schema["type"]
        if kind in ("record", "error"):
            parts = [self.measure(field["type"], depth + 1) for field in schema["fields"]]
            empty = [part.empty_values for part in parts]
            deepest = 1 + max((part.depth for part in parts), default=0)
            if sum(empty) > MAX_EMPTY_VALUES or deepest > MAX_DEPTH:
                raise _unsupported("nests too many records")
            return _Extent(deepest, 1 + sum(empty) if all(empty) else 0)
        if kind in ("array", "map"):
            item = self.measure(schema["items" if kind == "array" else "values"], depth + 1)
            if item.empty_values:
                raise _unsupported("has a collection of items that take no bytes")
            return _Extent(1 + item.depth, 0)
        return _Extent(0, int(kind == "null" or (kind == "fixed" and not schema["size"])))


def _unsupported(reason: str) -> Unreadable:
    return Unreadable("unsupported_schema", f"the schema {reason}")
