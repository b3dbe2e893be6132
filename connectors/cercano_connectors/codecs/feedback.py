"""True labels, as feedback records carry them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from cercano.base.classes import label_fault
from cercano.support.arrays import Floats, Label, SampleId
from cercano_connectors.codecs.faults import Unreadable
from cercano_connectors.codecs.fields import require_short
from cercano_connectors.codecs.source import Source


class TrueLabel(NamedTuple):
    """A label with its sample's raw row, its source, or both."""

    record: int
    label: Label
    id: SampleId | None
    raw: Floats | None
    source: Source | None
    random: bool  # whether it answers a review record that was picked at random


def check_label(label: Any) -> Label:
    """The label, if it can name a class in an answer. Raises ValueError otherwise."""
    if why := label_fault(label):
        raise Unreadable("bad_label", why)
    require_short(label, "bad_label")
    return label


def locate(
    feedback: dict[str, Any], read_features: Callable[[dict[str, Any]], Floats]
) -> tuple[Floats | None, Source | None]:
    """The sample that a label is about: its features if all are there, or else its source."""
    source = feedback.get("source")
    try:
        raw = read_features(feedback)
    except Unreadable as error:
        if source is None or error.fault.cause != "missing_feature":
            raise
        return None, Source.parse(source)
    # Beside the features, "source" may be a field of the user's own.
    with suppress(Unreadable):
        return raw, Source.parse(source)
    return raw, None
