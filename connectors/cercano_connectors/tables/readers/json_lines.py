"""JSON Lines, in blocks. A nested field is a column with a dotted name."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import msgspec
import pyarrow as pa

from cercano_connectors.tables.arrow import from_values
from cercano_connectors.tables.cells.numbers import Notation
from cercano_connectors.tables.cells.values import Faults
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import chunks
from cercano_connectors.tables.table import VECTOR, Table

MAX_BLOCK_CELLS = 20_000_000
MAX_PREFIX_LENGTH = 1000  # each nested field's name repeats those above it

JsonObject = dict[str, Any]

_RECORDS = msgspec.json.Decoder(JsonObject)


def read_json_lines(texts: Iterator[str], source: str, layout: Layout) -> Iterator[Table]:
    notation = Notation(layout.decimal)
    for numbers, lines in chunks.numbered_lines(texts, source):
        cells, faults = _parse(lines, source, layout.encoding)
        yield Table(source, cells, numbers, layout, notation, faults, has_header=False)


def _decode(line: str) -> JsonObject:
    try:
        return _RECORDS.decode(line)
    except msgspec.DecodeError:
        if "NaN" not in line and "Infinity" not in line:
            raise
    # Python writes these words, though JSON lacks them.
    record = json.loads(line, parse_constant=lambda word: None if word == "NaN" else float(word))
    msgspec.json.encode(record)  # refuses what is not Unicode
    return msgspec.convert(record, JsonObject)


def _parse(lines: list[str], source: str, encoding: str) -> tuple[pa.Table, Faults]:
    records, faults = [], Faults()
    for place, line in enumerate(lines):
        try:
            record = _decode(line)
            records.append(_flat(record) if line.count("{") > 1 else record)
            continue
        except UnicodeError:
            faults[place] = f"the row {chunks.NOT_TEXT.format(encoding)}"
        except (ValueError, RecursionError) as error:
            faults[place] = f"the row is not one JSON object ({error})"
        records.append({})
    names = dict.fromkeys(itertools.chain.from_iterable(records))
    if len(names) * len(records) > MAX_BLOCK_CELLS:
        raise ValueError(f"{source} is no table: its rows have {len(names):,} different fields")
    columns = {name: [record.get(name) for record in records] for name in names}
    vectors = {VECTOR: _vectors(columns[VECTOR], faults)} if VECTOR in columns else {}
    arrays = {name: from_values(values) for name, values in columns.items() if name != VECTOR}
    # A block of nothing but broken lines still needs a column, to have a length.
    return pa.table(arrays | vectors or {"": pa.nulls(len(records))}), faults


def _flat(record: JsonObject, prefix: str = "") -> JsonObject:
    if len(prefix) > MAX_PREFIX_LENGTH:
        raise ValueError(f"its nested names have over {MAX_PREFIX_LENGTH:,} characters")
    flat = {}
    for name, value in record.items():
        if isinstance(value, dict):
            # The features of a review record stand under this name, and keep their own.
            flat.update(_flat(value, "" if prefix + name == VECTOR else f"{prefix}{name}."))
        else:
            flat[prefix + name] = value
    return flat


def _vectors(values: list[Any], faults: Faults) -> pa.Array:
    if list not in map(type, values):
        return from_values(values)
    for place, value in enumerate(values):
        try:
            values[place] = msgspec.convert(value, list[float | None] | None)
        except msgspec.ValidationError as error:
            faults[place], values[place] = f"{VECTOR!r} is no list of numbers ({error})", None
    return pa.array(values, pa.list_(pa.float64()))
