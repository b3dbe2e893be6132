"""A column that is used, and the one parser of its cells, for tables and records alike."""

import math
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from cercano.columns.cells import BOOLEAN_WORDS, as_number, as_text

UNSEEN = -1.0
NEITHER = 0.5  # a third answer in a boolean column: as far from true as from false


@dataclass(frozen=True)
class Column:
    """A column that is used. Only a category has levels."""

    name: str
    kind: Literal["number", "boolean", "category"] = "number"
    levels: tuple[str, ...] = ()

    def parse(self, cell: Any, strict: bool = False) -> float | None:
        """A cell as the raw matrix holds it: NaN for a gap, and None if the column cannot hold it.

        `strict` is for formats that have types, such as JSON: there, text is never a number.

        >>> Column("rpm").parse(" 900"), Column("rpm").parse("900", strict=True)
        (900.0, None)
        """
        if cell is None:
            return math.nan
        if self.kind == "category":
            if isinstance(cell, list | dict):
                return None
            return self.code(level) if (level := as_text(cell)) else math.nan
        if self.kind == "boolean":
            if isinstance(cell, str) and as_number(word := cell.strip().lower()) is None:
                return BOOLEAN_WORDS.get(word, NEITHER)
            if strict:
                return float(cell) if cell in (0, 1) else None
        if type(cell) not in (float, int, Decimal):
            return None if strict else _as_count(as_text(cell))
        try:
            return float(cell)
        except OverflowError:
            return math.inf

    def refusal(self, quoted: str) -> str:
        """Why `parse` refused a cell, to follow the column's name in a message."""
        return f"needs a {self.kind}, not {quoted}"

    def code(self, level: str) -> float:
        """A level's place, whatever its letter case, or `UNSEEN`."""
        return self._codes.get(level, self._codes.get(folded(level), UNSEEN))

    @cached_property
    def _codes(self) -> dict[str, float]:
        exact = {level: float(code) for code, level in enumerate(self.levels)}
        return {folded(level): code for level, code in exact.items()} | exact


def _as_count(text: str | None) -> float | None:
    """A seed of 0, 1 and 2 may lack the top of its scale, "3+"."""
    return as_number(text[:-1] if text and text[-1] == "+" and text[:-1].isdecimal() else text)


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
