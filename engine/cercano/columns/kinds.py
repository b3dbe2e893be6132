"""Deciding from a seed what each column holds, and whether it can serve as a feature."""

import re
from collections import Counter

import numpy as np

from cercano.columns.cells import (
    BOOLEAN_WORDS,
    CellError,
    Cells,
    as_number,
    distinct_texts,
    is_numeric,
)
from cercano.columns.column import Column, folded
from cercano.support.arrays import Floats, Indices, Mask

MAX_LEVELS = 100

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_OR_TIME = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d?:\d\d"
    rf"|([a-z]+,? )?(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d\d(\d\d)?)([ T:,].*)?",
    re.IGNORECASE,
)
_ID_WORDS = {"id", "uid", "uuid"}
_UNNAMED = {"", "unnamed 0", "index level 0"}  # what data frames call a saved index
_COUNTERS = {"index", "idx", "row", "row number", "seq", "sequence", "sequence number", "serial"}
_DATE_WORDS = {"date", "datetime", "timestamp"}
_TIME_WORDS = {"time", "t", "ts", "epoch", "unix", "at", "created"}
_TIME_UNITS = {"s", "sec", "seconds", "ms", "millis", "us", "ns", "utc"}


def judge_column(name: str, cells: Cells, declared_category: bool = False) -> Column | str:
    """The column as a feature, or the reason to leave it out."""
    if declared_category:
        return _judge_texts(name, *distinct_texts(cells))
    if cells.dtype.kind == "b":
        return Column(name, "boolean")
    if cells.dtype.kind == "M":
        return "a timestamp"
    if is_numeric(cells):
        return _judge_numbers(name, cells.astype(float))
    if any(isinstance(cell, list | tuple | dict | np.ndarray | bytes) for cell in cells):
        return "not single values"
    texts, rows = distinct_texts(cells)
    numbers = [as_number(text) for text in texts]
    words = [text for text, number in zip(texts, numbers, strict=True) if text and number is None]
    values = np.array(numbers, float)[rows]
    if not words:
        return _judge_numbers(name, values)
    if np.isnan(values).all() and all(word.lower() in BOOLEAN_WORDS for word in words):
        return Column(name, "boolean")
    is_word = np.array([number is None for number in numbers])[rows]
    if _are_strays(is_word, values) and _name_words(name)[-1] not in _ID_WORDS:
        raise CellError(int(is_word.argmax()), name, f"needs a number, not {words[0]!r:.60}")
    return _judge_texts(name, texts, rows)


def _name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+|\d+", name)] or [""]


def _judge_numbers(name: str, values: Floats) -> Column | str:
    """Values alone never rule a number out, since a measurement can look like anything."""
    values = values[~np.isnan(values)]
    if not len(values):
        return "empty"
    words, distinct = _name_words(name), len(np.unique(values))
    last_word = next((word for word in reversed(words) if word not in _TIME_UNITS), "")
    if last_word in _DATE_WORDS and words[-2:] != ["to", "date"]:
        return "a timestamp"
    if last_word in _TIME_WORDS and _are_epoch_times(values):
        return "a timestamp"
    if np.all(values == np.round(values)):
        if words[-1] in _ID_WORDS and distinct > len(values) / 2:
            return "an identifier"
        if " ".join(words) in _UNNAMED and distinct == len(values):
            return "a row counter"
        if " ".join(words) in _COUNTERS and np.all(np.diff(values) > 0):
            return "a row counter"
    return Column(name)


def _are_epoch_times(values: Floats) -> bool:
    """Whether all fall within some ten years from 1998 to 2096, in seconds or a finer unit."""
    first, last = values.min(), values.max()
    units = (1, 1e3, 1e6, 1e9)
    return last < 1.2 * first and any(9e8 * unit < first and last < 4e9 * unit for unit in units)


def _are_strays(is_word: Mask, values: Floats) -> bool:
    """Whether the words are slips among measurements, unlike the "more" of 2, 4 and "more"."""
    numbers, words = values[~np.isnan(values)], is_word.sum()
    rare = words == 1 or words <= len(numbers) / 10
    measured = len(np.unique(numbers)) > 10 or np.any(numbers != np.round(numbers))
    return bool(words <= len(numbers) and (rare or measured))


def _judge_texts(name: str, texts: list[str | None], rows: Indices) -> Column | str:
    counts = _merged_spellings(Counter(texts[row] for row in rows.tolist()))
    if sum(bool(_DATE_OR_TIME.fullmatch(text)) for text in counts) > len(counts) / 2:
        return "a timestamp"
    if len(counts) < 2:
        return "always the same" if counts else "empty"
    # The share of cells seen once estimates how often the stream will bring an unseen level.
    mostly_new = sum(n == 1 for n in counts.values()) > 0.7 * counts.total()
    wordy = sum(text.count(" ") for text in counts) >= 2 * len(counts)
    if mostly_new and (counts.total() >= 8 or wordy or _name_words(name)[-1] in _ID_WORDS):
        return "free text" if wordy else "an identifier"
    return Column(name, "category", tuple(sorted(dict(counts.most_common(MAX_LEVELS)))))


def _merged_spellings(counts: Counter[str | None]) -> Counter[str]:
    """Count "North" as the commoner "north". Short codes in real use, "Aa" and "aa", stay apart."""
    merged: Counter[str] = Counter()
    usual: dict[str, str] = {}
    for text, count in counts.most_common():
        if text:
            spelling = usual.setdefault(folded(text), text)
            merged[text if len(text) <= 2 and count > 1 else spelling] += count
    return merged
