"""A tree of plain values and arrays as versioned, checksummed bytes. Nothing in it is code.

    MAGIC | format version (u32) | CRC-32 of the rest (u32) | MessagePack

Numbers are little-endian. An array is a MessagePack extension that holds [dtype, shape, bytes].
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import MsgspecError, msgpack

MAGIC = b"\x89CERCANO"
VERSION = 2
_HEADER = struct.Struct(f"<{len(MAGIC)}sII")
_ARRAY = 1
_NUMERIC_KINDS = "biuf"
_SIGNS_OF_DAMAGE = (
    MsgspecError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


class ModelFormatError(ValueError):
    """The bytes are no model, a damaged one, or one in a newer format."""


def pack(state: Mapping[str, Any]) -> bytes:
    body = msgpack.encode(state, enc_hook=_pack_numpy)
    return _HEADER.pack(MAGIC, VERSION, zlib.crc32(body)) + body


def format_of(data: bytes) -> int:
    return _HEADER.unpack_from(data)[1]


@contextmanager
def opened(data: bytes) -> Iterator[dict[str, Any]]:
    """The packed tree. Whatever its reader finds amiss in it becomes a ModelFormatError."""
    if len(data) < _HEADER.size or not data.startswith(MAGIC):
        raise ModelFormatError("this is not a Cercano model")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > VERSION:
        raise ModelFormatError(
            f"the model has format {version}, newer than format {VERSION}: upgrade Cercano"
        )
    body = memoryview(data)[_HEADER.size :]
    if version < 1 or zlib.crc32(body) != checksum:
        raise ModelFormatError("the model is damaged: its checksum does not match")
    try:
        yield msgpack.decode(body, type=dict[str, Any], ext_hook=_unpack_array)
    except _SIGNS_OF_DAMAGE as error:
        raise ModelFormatError(f"the model is damaged: {error}") from error


def _pack_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    return msgpack.Ext(_ARRAY, msgpack.encode([value.dtype.str, value.shape, flat.data]))


def _unpack_array(code: int, payload: memoryview) -> Any:
    name, shape, content = msgpack.decode(payload, type=tuple[str, list[int], memoryview])
    if code != _ARRAY or name[1:2] not in _NUMERIC_KINDS or not name[2:].isdigit():
        raise ValueError("an array of an unknown kind")
    return np.frombuffer(content, np.dtype(name)).reshape(shape).copy()
