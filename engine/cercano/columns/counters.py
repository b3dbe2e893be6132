"""Numbers that tell which row this is or when it came, and nothing of what it is."""

import re

import numpy as np

from cercano.support.arrays import Floats

COUNTER, IDENTIFIER, TIMESTAMP = "a row counter", "an identifier", "a timestamp"
ID_WORDS = {"id", "uid", "uuid"}

_FEWEST_ROWS = 6  # fewer fall into any pattern by chance
_CHANCE = 1e-3  # of taking a measurement for a shuffled index
_JITTER = 0.25  # of a clock's tick
_LONGEST_GAP = 10  # times the usual one; beyond that, rows were cut out

_UNNAMED = {"", "unnamed 0", "index level 0", "rownames", "row names"}  # a data frame's index
_COUNTERS = {"index", "idx", "row", "row number", "seq", "sequence", "sequence number", "serial"}
_COUNTERS |= {"no", "nr", "step"}
_DATE_WORDS = {"date", "datetime", "timestamp"}
_TIME_WORDS = {"time", "t", "ts", "epoch", "unix", "at", "created"}
_TIME_UNITS = {"s", "sec", "seconds", "ms", "millis", "us", "ns", "utc"}


def name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+|\d+", name)] or [""]


def told_by_values(values: Floats) -> str | None:
    """What the numbers are, if no measurement would look like them. One that merely rises may.

    >>> told_by_values(np.array([7.0, 8, 9, 10, 12, 13, 14]))
    'a row counter'
    >>> told_by_values(np.array([7.0, 8, 11, 19, 21, 40]))
    """
    if len(values) < _FEWEST_ROWS:
        return None
    rising = values if values[0] < values[-1] else values[::-1]
    steps = np.diff(rising)
    if steps.min() >= 0 and steps.any() and _are_epoch_times(values):
        return TIMESTAMP
    if steps.min() > 0 and _keeps_pace(rising, steps):
        return COUNTER if _are_whole(values) else TIMESTAMP
    return COUNTER if _are_whole(values) and _never_repeat(values) else None


def told_by_name(name: str, values: Floats) -> str | None:
    """What the numbers are, where they might be a measurement but for their name."""
    words, distinct = name_words(name), len(np.unique(values))
    stem = [word for word in words if word not in _TIME_UNITS] or [""]
    steps = np.diff(values)
    runs_on = len(values) >= _FEWEST_ROWS and distinct > 2 and steps.min() >= 0
    if stem[-1] in _DATE_WORDS and words[-2:] != ["to", "date"]:
        return TIMESTAMP
    if stem[-1] in _TIME_WORDS and (_are_epoch_times(values) or (len(stem) == 1 and runs_on)):
        return TIMESTAMP
    if _are_whole(values):
        if words[-1] in ID_WORDS and distinct > len(values) / 2:
            return IDENTIFIER
        # Joined tables start their index again.
        counts = len(values) >= _FEWEST_ROWS and np.mean(steps == 1) > 0.5
        if " ".join(words) in _UNNAMED and (distinct == len(values) or counts):
            return COUNTER
        if " ".join(words) in _COUNTERS and (np.all(steps > 0) or runs_on or counts):
            return COUNTER
    return None


def _are_whole(values: Floats) -> bool:
    return bool(np.all(values == np.round(values)))


def _are_epoch_times(values: Floats) -> bool:
    """Whether all fall within some ten years from 1998 to 2096, in seconds or a finer unit."""
    first, last = values.min(), values.max()
    units = (1, 1e3, 1e6, 1e9)
    return last < 1.2 * first and any(9e8 * unit < first and last < 4e9 * unit for unit in units)


def _keeps_pace(rising: Floats, steps: Floats) -> bool:
    """Whether rows are one tick apart: exactly, or roughly on a clock that began at zero.

    A counter skips the rows that were dropped. Fractions that skip are likelier to be settings.
    """
    tick = np.quantile(steps, 0.5, method="lower")
    errors = np.abs(steps / tick - 1)
    if _are_whole(rising) and np.sum(errors == 0) >= max(_FEWEST_ROWS - 1, 0.75 * len(steps)):
        return True
    ticks = rising[0] / tick
    from_zero, on_the_beat = 0 <= ticks <= 1 + _JITTER, abs(ticks - np.round(ticks)) < 1e-3
    slack = _JITTER if from_zero else 1e-6
    return bool((from_zero or on_the_beat) and np.mean(errors <= slack) >= 0.98)


def _never_repeat(values: Floats) -> bool:
    """Whether whole numbers lie so close that some would coincide, had they been measured.

    This is the birthday problem, with as many days as the numbers span. The first rows of each
    class are close only for the common classes, but then form an unbroken run.
    """
    gaps = np.diff(np.sort(values))
    if not gaps.all():
        return False
    if np.convolve(gaps == 1, np.ones(_FEWEST_ROWS)).max() == _FEWEST_ROWS:
        return True
    if values.min() in (0, 1) and np.all(gaps[: _FEWEST_ROWS - 2] == 1):  # shorter, from the top
        return True
    span = 1 + np.minimum(gaps, _LONGEST_GAP * np.median(gaps)).sum()
    return bool(np.log1p(-np.arange(len(values)) / span).sum() < np.log(_CHANCE))
