"""Each published scheme, as its choice of rule, editor and condenser."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    rule: str = "knn-prob"
    editor: str = "wilson-prob"
    condenser: str | None = "dens-k2"  # without one, the scheme stops admitting when it is full
    rejects: Literal["rule", "editor"] | None = None  # which holds a batch to the thresholds
    condenses_every: int | None = None  # batches; and always when the base passes its size
    spares_base: bool = False  # the batch is condensed instead, and the base only grows


RECIPES = {
    "general": Recipe(rejects="editor"),
    "v1": Recipe(condenses_every=5),
    "v2": Recipe(spares_base=True),
    "algorithm-i": Recipe("knn", "wilsoncn", None),
    "algorithm-ii": Recipe("ncn", "wilsoncn", None),
    "algorithm-iii": Recipe("knn-prob", "wilson-prob", None, rejects="rule"),
    "algorithm-iv": Recipe("ncn-prob", "wilsoncn-prob", None, rejects="rule"),
}
