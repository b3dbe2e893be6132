"""Labelled tables, and the learner that starts from one or from a saved model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cercano.base.classes import MAX_CLASSES, label_fault
from cercano.columns import Columns
from cercano.learner import Learner
from cercano.options import Options
from cercano.snapshot import MAGIC
from cercano.support.arrays import Floats
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.reading import read_table, stream_table
from cercano_connectors.tables.table import Table

MAX_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Labelled:
    """A table in which every row is valid and has a label."""

    table: Table
    columns: Columns
    raw: Floats
    labels: NDArray[np.str_]
    ids: list[str | None] | None


def read_labelled(
    path: Path | str, layout: Layout | None = None, allow_missing: bool = False
) -> Labelled:
    table = read_table(path, layout)
    labels = checked_labels(table)
    columns = table.columns()
    return Labelled(table, columns, table.checked_raw(columns, allow_missing), labels, table.ids())


def checked_labels(table: Table) -> NDArray[np.str_]:
    labels = table.labels()
    unlabelled = np.flatnonzero(labels == "").tolist()
    table.refuse(dict.fromkeys(unlabelled, "the label is empty; fill it in, or delete the row"))
    classes, firsts = np.unique(labels, return_index=True)
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{table.source} has {len(classes):,} different labels, and the limit is "
            f"{MAX_CLASSES:,}; is {table.layout.label_column!r} the column of classes?"
        )
    causes = {int(row): label_fault(str(labels[row])) for row in firsts}
    if labels[-1].casefold() in ("total", "totals") and len(labels) - 1 in causes:
        causes[len(labels) - 1] = "this looks like a row of totals; delete it"
    table.refuse({row: cause for row, cause in causes.items() if cause})
    return labels


def is_model_file(path: Path | str) -> bool:
    if not Path(path).is_file():  # looking into a pipe would use it up
        return False
    with Path(path).open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def open_learner(
    path: Path | str,
    layout: Layout,
    learning: Mapping[str, Any],
    unlabelled: Path | str | None = None,
) -> Learner:
    """A learner from a seed table or a model file.

    `learning` holds the options that the user chose, and `unlabelled` names a table of samples
    that help to fit the feature space.
    """
    options = Options(**learning)
    if is_model_file(path):
        if unlabelled:
            raise ValueError(f"{path} is a model, whose feature space is fitted; drop the sample")
        return _load(path, learning)
    seed = read_labelled(path, layout, allow_missing=options.missing == "impute")
    sample = _read_sample(unlabelled, layout, seed.columns) if unlabelled else None
    return Learner.from_seed(
        seed.raw, seed.labels, ids=seed.ids, columns=seed.columns, unlabelled=sample, **learning
    )


def _load(path: Path | str, learning: Mapping[str, Any]) -> Learner:
    try:
        learner = Learner.load(path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for name, chosen in learning.items():
        if name == "learn" and chosen != learner.options.learn:
            (learner.resume if chosen else learner.freeze)()
        elif name == "frozen_classes":
            for label in chosen:
                learner.freeze(label)
        elif chosen != (saved := getattr(learner.options, name)):
            raise ValueError(
                f"{path} is a model with {name} = {saved!r}, not {chosen!r}; "
                "drop the setting, or start from a seed table"
            )
    return learner


def _read_sample(path: Path | str, layout: Layout, columns: Columns) -> Floats:
    parts = []
    for block in stream_table(path, layout, columns.names):
        raw, faults = block.raw(columns)
        parts.append(np.delete(raw, list(faults), axis=0))
        if sum(map(len, parts)) >= MAX_SAMPLE_ROWS:
            break
    if not sum(map(len, parts)):
        raise ValueError(f"{path} has no valid rows")
    return np.concatenate(parts)[:MAX_SAMPLE_ROWS]
