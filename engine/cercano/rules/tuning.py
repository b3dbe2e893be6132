"""The parameters of rules, editors and condensers, and how a name such as `hart` carries them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeVar, get_args, get_type_hints

from cercano.options import MAX_NEIGHBOURS, option, require_count, require_share

Value = TypeVar("Value")

SIZE_SHARE = 0.1
SHORTEST, LONGEST = 1e-15, 1e15  # lengths whose squares are still 32-bit numbers


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Each method reads the parameters that it has a use for."""

    k: int = option(3, "Neighbours in a vote or a density.")
    threshold: float = option(0.0, "A rule rejects unless its probability is above this.")
    class_thresholds: Mapping[str, float] = field(
        default_factory=dict, metadata={"help": "Thresholds of single classes."}
    )
    min_votes: int = option(0, "The (k, l) reject: the neighbours that the winner needs.")
    min_lead: int = option(0, "The (k, m) reject: the winner's lead over each other class.")
    epsilon: float | None = option(
        None, "Added to each distance in a weight. By default, the features' typical spread."
    )
    rule: str | None = option(None, "Replaces an editor's own rule.")
    update_memberships: bool = option(False, "An editor keeps its estimates as the memberships.")
    blocks: int = option(3, "Random blocks in holdout, cross-validation and Multiedit.")
    patience: int = option(3, "Multiedit ends after so many passes in a row that drop nothing.")
    radius: float | None = option(None, "The radius of dens-r. By default, found from the data.")
    size: int | None = option(None, "The prototypes that Chen and LVQ make. By default, a tenth.")
    literal: bool = option(False, "Let a method remove a whole class.")
    random_state: int = option(0, "Seeds every random choice.")

    def __post_init__(self) -> None:
        require_count("k", self.k, 1, MAX_NEIGHBOURS)
        require_count("min_votes", self.min_votes, 0, self.k)
        require_count("min_lead", self.min_lead, 0, self.k)
        require_count("blocks", self.blocks, 2, 100)
        require_count("patience", self.patience, 1, 100)
        require_count("size", self.size, 1, 2**31)
        require_count("random_state", self.random_state, 0, 2**32 - 1)
        require_share("threshold", self.threshold)
        for label, threshold in self.class_thresholds.items():
            require_share(f"class_thresholds[{label!r}]", threshold)
        for name, length in (("epsilon", self.epsilon), ("radius", self.radius)):
            if length is not None and not SHORTEST <= length <= LONGEST:
                raise ValueError(f"{name} must be from {SHORTEST:g} to {LONGEST:g}, not {length!r}")

    def size_for(self, rows: int) -> int:
        return min(rows, self.size or math.ceil(SIZE_SHARE * rows))


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """Split a method's name from the parameters that follow it.

    >>> parse("Wilson-prob:k=5:threshold=0.8:update-memberships")
    ('wilson-prob', {'k': 5, 'threshold': 0.8, 'update_memberships': True})
    """
    name, *pairs = (part.strip() for part in text.lower().split(":"))
    return name, dict(map(_parse_pair, pairs))


def look_up(name: str, table: Mapping[str, Value], kind: str) -> Value:
    """The entry of that name, or an error that says which names there are."""
    if name not in table:
        choices = get_close_matches(str(name), table) or table
        raise ValueError(f"there is no {kind} {name!r}: try {', '.join(choices)}")
    return table[name]


def _parse_pair(pair: str) -> tuple[str, Any]:
    name, _, text = pair.partition("=")
    name = name.replace("-", "_")
    hint = look_up(name, _INLINE, "parameter")
    kind = (get_args(hint) or [hint])[0]
    try:
        return name, {"": True, "true": True, "false": False}[text] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise ValueError(f"{name} cannot be {text!r}") from None


_INLINE = {
    name: hint for name, hint in get_type_hints(Tuning).items() if name != "class_thresholds"
}
