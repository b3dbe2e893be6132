"""Short cuts for the usual shapes of a sample, each compiled to a typed msgspec decoder.

A shape takes only samples that `Fields` reads to the same row, and raises ValueError on any
other. So which shape is tried first decides the speed, and never a result.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from cercano.support.arrays import SampleId
from cercano_connectors.codecs.documents import Document
from cercano_connectors.codecs.fields import (
    VECTOR_FIELD,
    VERSION_FIELD,
    Fields,
    Row,
    checked_id,
    read_cell,
)
from cercano_connectors.codecs.limits import MAX_NAME_BYTES

Shape = Callable[[Document], tuple[Row, SampleId | None]]
TypedKey = tuple[str, Any]  # a key, and its type; one whose type admits None may be left out

_CELL_TYPES: dict[str, Any] = {"number": float, "boolean": bool, "category": str | int}
_ID_TYPE: Any = str | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None
_SURELY_SHORT = MAX_NAME_BYTES // len(r"\u0000")


def compile_shapes(fields: Fields) -> list[Shape]:
    """Every short cut that these columns allow."""
    shapes = []
    for build in (_flat, _nested, _vector, _packed):
        try:
            shapes.append(build(fields))
        except _NoShortCut:
            continue
    return shapes or [_takes_nothing]


def _takes_nothing(document: Document) -> tuple[Row, SampleId | None]:
    raise ValueError("no short cut")


class _NoShortCut(Exception):
    """The shape does not suit these columns, or would need one key for two things."""


def _flat(fields: Fields) -> Shape:
    members = [(column.name, _CELL_TYPES[column.kind]) for column in fields.columns.used]
    width, pack, astuple = len(members), _packer(fields), msgspec.structs.astuple
    return _shape(fields, members, lambda sample: pack(*astuple(sample)[:width]))


def _nested(fields: Fields) -> Shape:
    columns = fields.columns.used
    dotted = [(column.name, None) for column in columns if "." in column.name]
    if not dotted or len(columns) == 1:
        raise _NoShortCut
    tree: dict[str, Any] = {}
    attributes = [_plant(tree, column.name, _CELL_TYPES[column.kind]) for column in columns]
    pack, cells = _packer(fields), attrgetter(*attributes)
    return _shape(fields, _branches(tree) + dotted, lambda sample: pack(*cells(sample)))


def _vector(fields: Fields) -> Shape:
    cell_types = tuple(_CELL_TYPES[column.kind] for column in fields.columns.used)
    pack = _packer(fields)
    members = _vector_members(fields, tuple[cell_types])  # type: ignore[valid-type]
    return _shape(fields, members, lambda sample: pack(*sample.m0))


def _packed(fields: Fields) -> Shape:
    if not fields.all_numbers:
        raise _NoShortCut
    size = 4 * len(fields.columns.used)
    sized = Annotated[bytes, msgspec.Meta(min_length=size, max_length=size)]
    members = _vector_members(fields, sized)
    return _shape(
        fields, members, lambda sample: np.frombuffer(sample.m0, "<f4").astype(float).tobytes()
    )


def _vector_members(fields: Fields, vector_type: Any) -> list[TypedKey]:
    """The vector counts only while a named feature is absent, so the first one must be."""
    names = fields.columns.names
    if VECTOR_FIELD in names:
        raise _NoShortCut
    absent = {names[0], names[0].split(".")[0]} - {VECTOR_FIELD}
    return [(VECTOR_FIELD, vector_type), *((key, None) for key in absent)]


def _shape(fields: Fields, members: list[TypedKey], row_of: Callable[[Any], Row]) -> Shape:
    if fields.embedding_version is not None:
        members = [*members, (VERSION_FIELD, Literal[fields.embedding_version])]
    struct = _struct([*members, (fields.id_field, _ID_TYPE)])
    decode, id_of = msgspec.json.Decoder(struct).decode, attrgetter(f"m{len(members)}")

    def read(document: Document) -> tuple[Row, SampleId | None]:
        sample = decode(document) if type(document) is bytes else msgspec.convert(document, struct)
        identity = id_of(sample)
        if type(identity) is str and (len(identity) > _SURELY_SHORT or not identity.isascii()):
            checked_id(identity)
        return row_of(sample), identity

    return read


def _packer(fields: Fields) -> Callable[..., Row]:
    """Packs typed cells to a row, looking up the code of each category."""
    categories = [
        (place, column, {level: read_cell(column, level) for level in column.levels})
        for place, column in enumerate(fields.columns.used)
        if column.kind == "category"
    ]

    def pack(*typed: Any) -> Row:
        cells = list(typed)
        for place, column, codes in categories:
            cell = cells[place]
            cells[place] = codes[cell] if cell in codes else read_cell(column, cell)
        return fields.layout.pack(*cells)

    return pack if categories else fields.layout.pack


def _struct(members: Sequence[TypedKey]) -> Any:
    """A struct whose attributes are m0, m1 and so on, since a key need not be an identifier."""
    keys = {f"m{place}": key for place, (key, _) in enumerate(members)}
    declared = [
        (attribute, kind, None if kind is None or kind is _ID_TYPE else msgspec.NODEFAULT)
        for attribute, (_, kind) in zip(keys, members, strict=True)
    ]
    try:
        return msgspec.defstruct("Sample", declared, rename=keys, kw_only=True, gc=False)
    except ValueError:  # a key is there twice, or holds a character that needs an escape
        raise _NoShortCut from None


def _plant(tree: dict[str, Any], name: str, cell_type: Any) -> str:
    """Add a dotted name to a tree of keys, and return the attributes that lead to its cell."""
    *branches, leaf = name.split(".")
    places = []
    for key in branches:
        branch = tree.setdefault(key, {})
        if not isinstance(branch, dict):
            raise _NoShortCut
        places.append(list(tree).index(key))
        tree = branch
    if tree.setdefault(leaf, cell_type) is not cell_type:
        raise _NoShortCut
    return ".".join(f"m{place}" for place in [*places, len(tree) - 1])


def _branches(tree: dict[str, Any]) -> list[TypedKey]:
    return [
        (key, _struct(_branches(kind)) if isinstance(kind, dict) else kind)
        for key, kind in tree.items()
    ]
