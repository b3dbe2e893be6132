"""Review records and prototypes as tables, and a labelled table as feedback records."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cercano.columns import Columns
from cercano.learner import Learner
from cercano_connectors.codecs import Source, check_label, named_features
from cercano_connectors.codecs.fields import VECTOR_FIELD, VERSION_FIELD, checked_id
from cercano_connectors.daemon.store.manifest import Manifest
from cercano_connectors.tables.arrow import name_key
from cercano_connectors.tables.table import Table

NamedColumns = dict[str, Any]


def review_table(reviews: Sequence[Mapping[str, Any]], columns: Columns) -> NamedColumns:
    """A row a review, with an empty `label` to fill in."""
    own: NamedColumns = {"label": [None] * len(reviews)}
    for name in ("guess", "confidence", "status", "id", "source", "random"):
        own[name] = [review.get(name) for review in reviews]
    own["nearest_anchors"] = ["; ".join(map(_anchor, each.get("anchors", []))) for each in reviews]
    if any(VERSION_FIELD in review for review in reviews):
        own[VERSION_FIELD] = [review.get(VERSION_FIELD) for review in reviews]
    return _beside(own, [review.get(VECTOR_FIELD, {}) for review in reviews], columns)


def _anchor(anchor: Mapping[str, Any]) -> str:
    return f"{anchor['label']} ({anchor['id']})" if anchor["id"] else str(anchor["label"])


def prototype_table(learner: Learner) -> NamedColumns:
    held = learner.prototypes()
    own = {
        "id": held.ids,
        "label": held.labels.tolist(),
        "origin": np.where(held.anchor, "true-labelled", "self-labelled").tolist(),
        "membership": held.memberships.max(axis=1),
        "age": held.ages,
    }
    raw = learner.space.restore(held.vectors).astype(np.float32)  # the rest is rounding error
    features = named_features(learner.columns, raw.astype(str).astype(float))
    return _beside(own, features, learner.columns)


def _beside(
    own: NamedColumns, features: Sequence[Mapping[str, Any]], columns: Columns
) -> NamedColumns:
    table = {_heading(name, columns): values for name, values in own.items()}
    return table | {name: [row.get(name) for row in features] for name in columns.names}


def _heading(name: str, columns: Columns) -> str:
    """Our column's heading, changed if a feature has the same name."""
    return f"cercano_{name}" if name in map(name_key, columns.names) else name


def feedback_records(table: Table, columns: Columns, manifest: Manifest) -> list[dict[str, Any]]:
    """A record for each row with a label. Raises, naming the row, if any would be a dead letter."""

    def optional(name: str) -> list[str]:
        heading = _heading(name, columns)
        return table.texts(heading) if table.has(heading) else [""] * len(table)

    labels, ids = table.labels().tolist(), table.ids() or [None] * len(table)
    sources, randoms, tags = optional("source"), optional("random"), optional(VERSION_FIELD)
    guesses = optional("guess")
    if any(map(_is_source, sources)) and not any(map(table.has, columns.names)):
        raw = np.full((len(table), len(columns.used)), np.nan)
        lacks = dict.fromkeys(range(len(table)), "it has neither features nor a source")
    else:
        raw, lacks = table.raw(columns)
    records, faults, tag = [], {}, manifest.newest.lineage.embedding_version
    for row in (row for row, label in enumerate(labels) if label):
        try:
            record: NamedColumns = {
                "label": check_label(labels[row]),
                manifest.intake.id_field: checked_id(ids[row]),
            }
        except ValueError as error:
            faults[row] = str(error)
            continue
        if _is_source(sources[row]):
            record |= {"source": sources[row], "random": randoms[row].lower() == "true"}
            record |= {"guess": guesses[row]} if guesses[row] else {}
        elif row in lacks:
            faults[row] = lacks[row]
        if tag and tags[row] not in ("", tag):
            faults[row] = f"its {VERSION_FIELD} is {tags[row]!r}, and the model's is {tag!r}"
        if row not in lacks:
            (features,) = named_features(columns, raw[row : row + 1])
            record |= {VECTOR_FIELD: features, **({VERSION_FIELD: tag} if tag else {})}
        records.append(record)
    table.refuse(faults)
    return records


def _is_source(text: str) -> bool:
    with suppress(ValueError):
        return bool(Source.parse(text))
    return False
