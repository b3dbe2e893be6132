"""Reading Protobuf by the descriptors that a Schema Registry holds."""

import base64
import importlib
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import fastavro
from google.protobuf import descriptor_pool, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from cercano_connectors.codecs.faults import Unreadable
from cercano_connectors.codecs.limits import MAX_DEPTH
from cercano_connectors.codecs.schemas.decimals import scaled

MAX_NESTED_FIELDS = 100_000  # an empty message takes two bytes, and yields all its defaults

# A registry knows these files, so no schema refers to them.
_GOOGLE_FILE = re.compile(r"google/(protobuf|type)/([a-z_]+)\.proto")
_CONFLUENT_FILES = {
    "confluent/meta.proto": "",  # only options
    "confluent/types/decimal.proto": """
        dependency: "confluent/type/decimal.proto" public_dependency: 0""",
    "confluent/type/variant.proto": 'package: "confluent.type" message_type { name: "Variant" }',
    "confluent/type/decimal.proto": """
        package: "confluent.type"
        message_type {
            name: "Decimal"
            field { name: "value" number: 1 type: TYPE_BYTES label: LABEL_OPTIONAL }
            field { name: "scale" number: 3 type: TYPE_INT32 label: LABEL_OPTIONAL }
        }""",
}


def compile_reader(files: Sequence[tuple[str, str]]) -> Callable[[bytes], Any]:
    """A reader for the last of these files, each a name and a descriptor in base64."""
    pool = descriptor_pool.DescriptorPool()
    try:
        for name, text in files:
            own = FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
            own.name = name
            _add(pool, own)
    except (ValueError, TypeError, DecodeError, ImportError) as error:
        detail = f"the registry gave no usable Protobuf descriptor for format=serialized: {error}"
        raise Unreadable("unsupported_schema", detail) from None
    classes = {
        path: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
        for path, name in _message_names(own.message_type, (), own.package)
    }

    def read(payload: bytes) -> Any:
        stream = io.BytesIO(payload)
        try:
            message = classes[_read_path(stream)].FromString(stream.read())
            return _Converter().fields(message)
        except (KeyError, EOFError, IndexError, OverflowError):
            raise Unreadable(
                "broken_protobuf", "the value names no message of its schema"
            ) from None
        except DecodeError as error:
            detail = f"the value does not follow its schema: {error}"
            raise Unreadable("broken_protobuf", detail) from None

    return read


def _add(pool: descriptor_pool.DescriptorPool, file: FileDescriptorProto) -> None:
    for name in file.dependency:
        try:
            pool.FindFileByName(name)
        except KeyError:
            _add(pool, _built_in(name))
    pool.Add(file)


def _built_in(name: str) -> FileDescriptorProto:
    if name in _CONFLUENT_FILES:
        return text_format.Merge(_CONFLUENT_FILES[name], FileDescriptorProto(name=name))
    if not (match := _GOOGLE_FILE.fullmatch(name)):
        raise ValueError(f"it imports {name}, and has no reference to it")
    module = importlib.import_module(f"google.{match[1]}.{match[2]}_pb2")
    return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def _message_names(
    messages: Any, path: tuple[int, ...], scope: str
) -> Iterator[tuple[tuple[int, ...], str]]:
    """Each message's places, from the top of its file inward, and its full name."""
    for place, message in enumerate(messages):
        name = f"{scope}.{message.name}".lstrip(".")
        yield (*path, place), name
        yield from _message_names(message.nested_type, (*path, place), name)


def _read_path(stream: io.BytesIO) -> tuple[int, ...]:
    """The places precede the message as zigzag integers, like Avro's; no place means the first."""

    def number() -> Any:
        return fastavro.schemaless_reader(stream, "long", None)

    return tuple(number() for _ in range(min(number(), MAX_DEPTH))) or (0,)


class _Converter:
    """A message as JSON would have it, but with defaults spelled out and numbers as numbers."""

    def __init__(self) -> None:
        self._fields_left = MAX_NESTED_FIELDS

    def fields(self, message: Any) -> dict[str, Any]:
        return {field.name: self._field(message, field) for field in message.DESCRIPTOR.fields}

    def _field(self, message: Any, field: Any) -> Any:
        value = getattr(message, field.name)
        if not field.is_repeated:
            is_set = not field.has_presence or message.HasField(field.name)
            return self._value(value, field) if is_set or field.has_default_value else None
        if field.message_type is None:
            return list(value)
        if not field.message_type.GetOptions().map_entry:
            return None  # no column can name a part of a list of messages
        kind = field.message_type.fields_by_name["value"]
        return {str(key): self._value(value[key], kind) for key in value}

    def _value(self, value: Any, field: Any) -> Any:
        if field.enum_type is not None:
            known = field.enum_type.values_by_number.get(value)
            return known.name if known else value
        if (kind := field.message_type) is None:
            return value
        if kind.file.name == "google/protobuf/wrappers.proto":
            return value.value
        if kind.full_name == "confluent.type.Decimal":
            return scaled(value.value, value.scale)
        self._fields_left -= len(kind.fields)
        if self._fields_left < 0:
            raise Unreadable("too_large", f"over {MAX_NESTED_FIELDS:,} fields in nested messages")
        return self.fields(value)
