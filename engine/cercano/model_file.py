"""What a model file holds. docs/library.md describes the format.

The *durable* part is what people gave: true labels, classes, columns and options. Any later
learner can start from it. The *learned* part belongs to the scheme, and can be made again.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from msgspec import convert

from cercano.base.classes import Classes
from cercano.base.knowledge import Knowledge
from cercano.base.prototypes import Prototypes, Samples, as_ids, one_hot
from cercano.columns import Columns
from cercano.options import Options
from cercano.scheme.context import Context, Tally
from cercano.search.metric import Metric
from cercano.space import Space
from cercano.support.hashing import fingerprints
from cercano.support.stored_arrays import alike, as_tree

Tree = Mapping[str, Any]
_MARKS = ("born", "fingerprint", "serial", "taught_at")


def as_state(columns: Columns, context: Context, learning: Tree) -> Tree:
    held = context.knowledge.held
    others = held[~held.anchor]
    durable = {
        "options": asdict(context.options),
        "capacity": context.capacity,
        "tally": vars(context.tally),
        "classes": context.classes.state(),
        "columns": columns.state(),
        "space": context.space.state(),
        "true_labels": _stored_anchors(held[held.anchor], context.space),
    }
    learned = {
        "anchor": held.anchor,
        "self_labelled": others.unlabelled().state() | {"memberships": others.memberships},
        "knowledge": context.knowledge.state(),
        "learning": learning,
    }
    return {"durable": durable, "learned": learned}


def from_state(state: Tree, version: int) -> tuple[Columns, Context, Tree]:
    """The columns, the context, and what `as_state` was given as `learning`."""
    if version == 1:
        state = _from_format_1(state)
    durable, learned = state["durable"], state["learned"]
    columns, space = Columns.from_state(durable["columns"]), Space.from_state(durable["space"])
    classes = Classes.from_state(durable["classes"])
    anchors = _anchors(durable["true_labels"], space, len(classes))
    samples = anchors.unlabelled().like(learned["self_labelled"])
    memberships = alike(anchors.memberships, learned["self_labelled"]["memberships"], len(samples))
    held = Prototypes.joined([anchors, anchors.self_labelled(samples, memberships)])
    if not len(held):
        raise ValueError("there are no prototypes")
    is_anchor = alike(held.anchor, learned["anchor"])
    knowledge = Knowledge(held[np.argsort(np.argsort(~is_anchor, stable=True))])
    knowledge.restore(learned["knowledge"])
    options, capacity = Options(**durable["options"]), convert(durable["capacity"], int)
    context = Context(
        space, knowledge, classes, options, capacity, convert(durable["tally"], Tally)
    )
    return columns, context, learned["learning"]


def _stored_anchors(anchors: Prototypes, space: Space) -> Tree:
    """A vector is stored only where it does not follow from the raw row."""
    short = anchors.raw.astype(np.float32)
    raw = short if np.array_equal(short, anchors.raw, equal_nan=True) else anchors.raw
    has_own = (space.transform(anchors.raw) != anchors.vectors).any(axis=1)
    table = {"raw": raw, "codes": anchors.codes, "ids": anchors.ids.tolist()}
    table |= {name: getattr(anchors, name) for name in _MARKS}
    return table | {"has_own_vector": has_own, "vectors": anchors.vectors[has_own]}


def _anchors(stored: Tree, space: Space, classes: int) -> Prototypes:
    ids, raw = as_ids(stored["ids"]), stored["raw"]
    whole = np.empty(len(ids), np.int64)
    codes, born, *marks = (alike(whole, stored[name]) for name in ("codes", *_MARKS))
    if raw.dtype.kind != "f" or len(raw) != len(ids) or not np.isin(codes, range(classes)).all():
        raise ValueError("the true labels do not fit the classes")
    vectors, has_own = (
        space.transform(raw.astype(float)),
        alike(whole > 0, stored["has_own_vector"]),
    )
    vectors[has_own] = alike(vectors[has_own], stored["vectors"])
    anchors = Samples(vectors, born, ids).as_anchors(one_hot(codes, classes), raw, born, 0)
    return replace(anchors, **dict(zip(_MARKS[1:], marks, strict=True)))


def _from_format_1(state: Tree) -> Tree:
    """Format 1 kept vectors alone. They stay as they are, beside the raw rows that they suggest."""
    old, space = state["knowledge"]["prototypes"], Space.from_state(state["space"])
    is_anchor, ids = old["anchor"], as_ids(old["ids"])
    vectors, born = old["vectors"][is_anchor], old["born"][is_anchor]
    true_labels = {
        "raw": space.restore(vectors),
        "codes": old["memberships"][is_anchor].argmax(axis=1),
        "ids": ids[is_anchor],
        "born": born,
        "fingerprint": old["fingerprint"][is_anchor],
        # Where they are as old, the hash shuffles them.
        "serial": np.argsort(np.lexsort((fingerprints(vectors), born))) - len(born),
        "taught_at": born,
        "has_own_vector": np.ones(len(born), bool),
        "vectors": vectors,
    }
    others = {name: old[name][~is_anchor] for name in ("vectors", "born", "memberships")}
    kept = ("options", "capacity", "tally", "classes", "columns", "space")
    metric = as_tree(Metric.identity(space.width))
    learning = state["scheme"]
    if "follower" in learning:  # the default scheme's state is fitted anew
        learning = {"moving": learning["follower"]["moving"]}
    learned = {
        "anchor": is_anchor,
        "self_labelled": others | {"ids": ids[~is_anchor]},
        "knowledge": {"metric": metric, "index": state["knowledge"]["index"]},
        "learning": {"pending": state["pending"], **learning},
    }
    durable = {name: state[name] for name in kept} | {"true_labels": true_labels}
    return {"durable": durable, "learned": learned}
