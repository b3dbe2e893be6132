"""Numbers as people write them: 1,234.5 here and 1.234,5 there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cercano.support.arrays import Mask
from cercano_connectors.tables.arrow import ArrowCells, is_text, matches

_SPACES = " \u00a0\u202f'"
_ROWS_OF_EVIDENCE = 500


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_SPACES}]\d{{3}})+)"
    return rf"^[+-]?{whole}([{decimal}]\d+)?([eE][+-]?\d+)?$"


_PLAIN = r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$"
_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")


@dataclass(frozen=True)
class Notation:
    """How to read 1.234 and 1,234. Every other number shows its decimal mark by itself."""

    decimal: str | None = None  # "point" or "comma", once the user or the file has said
    doubts_points: bool = False  # semicolons hint at a country that writes 1.234 for 1234

    def shown_by(self, table: pa.Table) -> Self:
        """The notation, settled if the table's other numbers agree on one."""
        if self.decimal:
            return self
        columns = [cells for cells in table.slice(0, _ROWS_OF_EVIDENCE).columns if is_text(cells)]
        chunks = [chunk for cells in columns for chunk in cells.chunks]
        point, comma = _readings(pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string())))
        shows_point, shows_comma = (point & ~comma).any(), (comma & ~point).any()
        if shows_point == shows_comma:
            return self
        return type(self)("point" if shows_point else "comma")

    def parse(self, texts: ArrowCells) -> ArrowCells:
        """The quick way: plain numbers as floats, and null for every other text."""
        if self.decimal == "comma" or (self.doubts_points and not self.decimal):
            texts = pc.if_else(pc.match_substring(texts, "."), None, texts)
        if self.decimal == "comma":
            texts = pc.replace_substring(texts, ",", ".")
        try:
            return pc.cast(texts, pa.float64())
        except pa.ArrowInvalid:
            texts = pc.ascii_trim_whitespace(texts)
            return pc.cast(pc.if_else(matches(texts, _PLAIN), texts, None), pa.float64())

    def respell(self, texts: ArrowCells) -> tuple[ArrowCells, Mask]:
        """The texts with their numbers in plain form, and which of them have two readings.

        >>> texts, ambiguous = Notation().respell(pa.array(["1.234,5", "1,234", "a,b"]))
        >>> texts.to_pylist(), ambiguous.tolist()
        (['1234.5', '1234', 'a,b'], [False, True, False])
        """
        texts = pc.replace_substring_regex(texts, r"^\x{2212}(\d)", r"-\1")
        point, comma = _readings(texts)
        doubted = "[.,]" if self.doubts_points else ","
        ambiguous = point & comma & np.asarray(matches(texts, doubted)) & (self.decimal is None)
        comma &= ~point | (self.decimal == "comma")
        as_point = pc.replace_substring_regex(texts, f"[,{_SPACES}]", "")
        as_comma = pc.replace_substring_regex(texts, f"[.{_SPACES}]", "")
        as_comma = pc.replace_substring(as_comma, ",", ".")
        return pc.if_else(comma, as_comma, pc.if_else(point, as_point, texts)), ambiguous


def _readings(texts: ArrowCells) -> tuple[Mask, Mask]:
    return np.array(matches(texts, _WITH_POINT)), np.array(matches(texts, _WITH_COMMA))
