"""What the fields of a sample mean. This is the definition; `shapes` only holds short cuts."""

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

import msgspec

from cercano.columns.cells import as_text
from cercano.columns.column import Column
from cercano.columns.columns import Columns
from cercano.support.arrays import SampleId
from cercano_connectors.codecs.faults import Cause, Unreadable, shown
from cercano_connectors.codecs.limits import MAX_NAME_BYTES

VECTOR_FIELD = "features"
VERSION_FIELD = "embedding_version"

Row = bytes  # one row of the raw matrix: joining bytes is the quickest way to an array


@dataclass(frozen=True)
class Fields:
    """Reads a parsed sample, or raises `Unreadable` with the reason."""

    columns: Columns
    allow_missing: bool
    id_field: str
    embedding_version: str | None

    @cached_property
    def layout(self) -> struct.Struct:
        return struct.Struct(f"{len(self.columns.used)}d")

    @cached_property
    def all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns.used)

    def identity(self, sample: dict[str, Any]) -> SampleId | None:
        return checked_id(sample.get(self.id_field))

    def row(self, sample: dict[str, Any]) -> Row:
        cells = self._cells(sample)
        pairs = zip(self.columns.names, cells, strict=True)
        absent = [name for name, cell in pairs if cell is None]
        if len(absent) == len(cells):
            raise Unreadable("missing_feature", f"neither {VECTOR_FIELD!r} nor {_listed(absent)}")
        if absent and not self.allow_missing:
            raise Unreadable("missing_feature", f"no value for {_listed(absent)}")
        self._require_version(sample.get(VERSION_FIELD))
        return self.layout.pack(*map(read_cell, self.columns.used, cells))

    def _cells(self, sample: dict[str, Any]) -> list[Any]:
        """A full set of named features wins; otherwise the vector field is read."""
        names = self.columns.names
        cells = [_look_up(sample, name) for name in names]
        vector = sample.get(VECTOR_FIELD)
        if vector is None or None not in cells:
            return cells
        if isinstance(vector, dict):
            pairs = zip(names, cells, strict=True)
            return [_look_up(vector, name) if cell is None else cell for name, cell in pairs]
        return cells if VECTOR_FIELD in names else self._vector_cells(vector)

    def _vector_cells(self, vector: Any) -> list[Any]:
        width = len(self.columns.used)
        if isinstance(vector, str | bytes) and self.all_numbers:
            return _unpack_float32(vector, width)
        if not isinstance(vector, list):
            raise Unreadable("wrong_type", f"{VECTOR_FIELD!r} needs a list, not {shown(vector)}")
        if len(vector) != width:
            detail = f"expected {width} features, not {len(vector)}: {_listed(self.columns.names)}"
            raise Unreadable("wrong_width", detail)
        return vector

    def _require_version(self, version: object) -> None:
        if self.embedding_version is not None and as_text(version) != self.embedding_version:
            found = "none" if version is None else shown(version)
            detail = f"expected {VERSION_FIELD} {self.embedding_version!r}, found {found}"
            raise Unreadable("embedding_version", detail)


def read_cell(column: Column, cell: Any) -> float:
    """One value as the raw matrix holds it."""
    if (value := column.parse(cell, strict=True)) is None:
        raise Unreadable("wrong_type", f"{column.name!r} {column.refusal(shown(cell))}")
    return value


def checked_id(identity: Any) -> SampleId | None:
    if isinstance(identity, UUID):
        return str(identity)
    if isinstance(identity, float) and identity.is_integer() and abs(identity) < 2**53:
        return int(identity)
    if identity is not None and type(identity) not in (str, int):
        raise Unreadable("bad_id", f"an id is text or a whole number, not {shown(identity)}")
    require_short(identity, "bad_id")
    return identity


def require_short(name: object, cause: Cause) -> None:
    """Refuse an id or a label that an answer could not hold."""
    try:
        size = len(msgspec.json.encode(name))
    except UnicodeEncodeError:
        raise Unreadable(cause, f"{shown(name)} is not valid Unicode") from None
    if size > MAX_NAME_BYTES + len('""'):
        raise Unreadable(cause, f"{shown(name)} is longer than {MAX_NAME_BYTES} bytes")


def _look_up(sample: dict[str, Any], name: str) -> Any:
    """The field of that very name, or else the one that its dots lead to."""
    if (cell := sample.get(name)) is not None or "." not in name:
        return cell
    cell = sample
    for step in name.split("."):
        cell = cell.get(step) if isinstance(cell, dict) else None
    return cell


def _unpack_float32(vector: str | bytes, width: int) -> list[float]:
    try:
        packed = msgspec.convert(vector, bytes)
    except ValueError:
        detail = f"{VECTOR_FIELD!r} needs a list or base64, not {shown(vector)}"
        raise Unreadable("wrong_type", detail) from None
    if len(packed) != 4 * width:
        detail = f"expected {4 * width} bytes for {width} float32 features, not {len(packed)}"
        raise Unreadable("wrong_width", detail)
    return list(struct.unpack(f"<{width}f", packed))


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if names[5:] else "")
