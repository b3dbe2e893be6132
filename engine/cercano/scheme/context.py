"""What a learner shares with its scheme."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cercano.base.classes import Classes
from cercano.base.knowledge import Knowledge
from cercano.options import Options
from cercano.space import Space
from cercano.support.arrays import Floats, Indices, Mask


@dataclass
class Tally:
    """Counts over a model's whole life."""

    seen: int = 0
    admitted: int = 0
    edited: int = 0
    condensed: int = 0
    taught: int = 0
    drift_events: int = 0
    movement: float = 0.0  # grows by 1 while a copy of the model goes stale


@dataclass
class Context:
    space: Space
    knowledge: Knowledge
    classes: Classes
    options: Options
    capacity: int
    tally: Tally = field(default_factory=Tally)
    learning: Mask = field(init=False)  # these two spell out the options, class by class
    thresholds: Floats = field(init=False)

    def __post_init__(self) -> None:
        if len(self.classes) != self.knowledge.class_count:
            raise ValueError("the classes do not fit the prototypes")
        name, given = self.classes.name, self.options  # which may spell a class in another way
        self.configure(
            class_thresholds={name(x): value for x, value in given.class_thresholds.items()},
            frozen_classes=tuple(map(name, given.frozen_classes)),
        )

    def configure(self, **changes: Any) -> None:
        self.options = options = replace(self.options, **changes)
        names = self.classes.names
        thresholds = [options.class_thresholds.get(name, options.usual_threshold) for name in names]
        self.thresholds = np.array(thresholds, np.float32)
        self.learning = np.array([options.learn and x not in options.frozen_classes for x in names])

    def recode(self, classes: Classes, codes: Indices) -> None:
        """Let class c become class codes[c] of `classes`, with its settings. -1 drops it."""
        pairs = zip(self.classes.names, codes, strict=True)
        heirs = {name: classes.names[code] for name, code in pairs if code >= 0}
        thresholds, frozen = self.options.class_thresholds, self.options.frozen_classes
        self.classes = classes
        self.knowledge.recode(codes, len(classes))
        self.configure(
            class_thresholds={heirs[x]: value for x, value in thresholds.items() if x in heirs},
            frozen_classes=sorted({heirs[x] for x in frozen if x in heirs}),
        )
        self.tally.movement += 1
