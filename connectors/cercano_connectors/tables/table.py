"""Rows of a file, and the labels, ids and raw matrix in them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cercano.columns import CellError, Columns
from cercano.support.arrays import Floats, Indices
from cercano_connectors.tables.arrow import ArrowCells, is_list, name_key, tidy_texts
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.numbers import Notation
from cercano_connectors.tables.values import Faults, encode_cells, fill_from_vectors, typed_values

VECTOR = "features"  # a list under this name holds all the features, as it does in a record


@dataclass(frozen=True)
class Table:
    """A whole file or a block of one. Columns are found by name, whatever its case or spacing."""

    source: str  # the file's name, for messages
    cells: pa.Table  # as typed: text files give text
    row_numbers: Indices  # as an editor or a spreadsheet counts them
    layout: Layout
    notation: Notation = field(default_factory=Notation)
    faults: Mapping[int, str] = field(default_factory=dict)  # rows that could not be read
    has_header: bool = True  # without one, as in JSON Lines, an absent column is only empty

    def __len__(self) -> int:
        return len(self.row_numbers)

    def pieces(self, rows: int) -> Iterator[Self]:
        """The table in parts of at most so many rows. An empty table is its own part."""
        for start in range(0, len(self) or 1, rows):
            faults = {
                row - start: why for row, why in self.faults.items() if 0 <= row - start < rows
            }
            numbers = self.row_numbers[start : start + rows]
            yield replace(
                self, cells=self.cells.slice(start, rows), row_numbers=numbers, faults=faults
            )

    def place(self, row: int) -> str:
        return f"{self.source}, row {self.row_numbers[row]}"

    def refuse(self, faults: Mapping[int, str]) -> None:
        """Raise for the first of the faults, if there are any."""
        if faults:
            first, others = min(faults), len(faults) - 1
            more = f" (and {others:,} more {'rows' if others > 1 else 'row'})" if others else ""
            raise ValueError(f"{self.place(first)}: {faults[first]}{more}")

    def has(self, name: str) -> bool:
        return name_key(name) in self._places

    def column(self, name: str, advice: str = "") -> ArrowCells:
        if not self.has(name):
            names = [name for name in self._names if name]
            shown = names if len(names) <= 12 else [*names[:8], "...", *names[-3:]]
            raise ValueError(
                f"{self.source} has no column {name!r} (it has {', '.join(shown):.300}){advice}"
            )
        return self.cells.column(self._place_of(name))

    def texts(self, name: str, advice: str = "") -> list[str]:
        return tidy_texts(self.column(name, advice)).to_pylist()

    def labels(self) -> NDArray[np.str_]:
        """Each row's label as typed, or "" where it has none."""
        advice = "; name the column of classes with --label-column"
        return np.array(self.texts(self.layout.label_column, advice), str)

    def ids(self) -> list[str | None] | None:
        if not self.has(self.layout.id_column):
            return None
        texts = tidy_texts(self.column(self.layout.id_column))
        return pc.if_else(pc.equal(texts, ""), None, texts).to_pylist()

    def columns(self) -> Columns:
        """Judge which columns can serve as features."""
        for name in self.layout.ignore:
            self.column(name, "; correct --ignore")
        if self.layout.id_column != Layout.id_column:
            self.column(self.layout.id_column, "; correct --id-column")
        if (vectors := self._vectors) is not None:
            return Columns.numbered(pc.mode(pc.list_value_length(vectors))[0]["mode"].as_py())
        features = {name: self.column(name) for name in self._feature_names}
        try:
            columns = Columns.infer(
                {name: typed_values(cells, self.notation) for name, cells in features.items()}
            )
        except CellError as error:
            raise ValueError(
                f"{self.place(error.row)}: column {error.column!r} {error.cause}; "
                "correct the cell, or --ignore the column"
            ) from None
        except ValueError as error:
            raise ValueError(f"{self.source}: {error}") from None
        ignored = dict.fromkeys(self.layout.ignore, "ignored")
        return replace(columns, left_out={**columns.left_out, **ignored})

    def raw(self, columns: Columns, allow_missing: bool = False) -> tuple[Floats, Faults]:
        """The raw matrix, and the cause for each row of it that must not be used."""
        vectors = self._vectors
        raw, faults = self._from_names(columns, optional=vectors is not None)
        if vectors is not None:
            fill_from_vectors(raw, faults, vectors)
        return raw, columns.faults(raw, allow_missing) | faults | dict(self.faults)

    def checked_raw(self, columns: Columns, allow_missing: bool = False) -> Floats:
        raw, faults = self.raw(columns, allow_missing)
        self.refuse(faults)
        return raw

    @cached_property
    def _names(self) -> list[str]:
        return [unicodedata.normalize("NFC", name.strip()) for name in self.cells.column_names]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self._names):
            places[name_key(name)].append(place)
        return dict(places)

    def _place_of(self, name: str) -> int:
        alike = self._places[name_key(name)]
        places = [place for place in alike if self._names[place] == name] or alike
        if len(places) > 1:
            raise ValueError(f"{self.source} has {len(places)} columns named {name!r}; rename one")
        return places[0]

    @cached_property
    def _feature_names(self) -> list[str]:
        others = (self.layout.label_column, self.layout.id_column, *self.layout.ignore)
        keys = set(map(name_key, others))
        return [name for name in self._names if name and name_key(name) not in keys]

    @cached_property
    def _vectors(self) -> ArrowCells | None:
        return self.column(VECTOR) if self.has(VECTOR) and is_list(self.column(VECTOR)) else None

    def _from_names(self, columns: Columns, optional: bool) -> tuple[Floats, Faults]:
        names = list(columns.names)
        if not (columns.named or optional or self.has(names[0])) and self.has_header:
            names = self._feature_names
            if len(names) != len(columns.used):
                raise ValueError(
                    f"{self.source} has {len(names)} feature columns, and the model, which knows "
                    f"them by position, has {len(columns.used)}; --ignore the others"
                )
        transposed = np.full((len(names), len(self)), np.nan)
        faults: Faults = {}
        for values, name, column in zip(transposed, names, columns.used, strict=True):
            if self.has(name) or (self.has_header and not optional):
                cells = self.column(name, "; the model needs it")
                values[:], found = encode_cells(cells, column, self.notation)
                faults = found | faults
        return np.ascontiguousarray(transposed.T), faults
