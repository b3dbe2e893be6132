"""Finding a class of one model in another, where it may have an earlier or a later name."""

from cercano.learner import Learner
from cercano.support.arrays import Label


def labels_by_name(learner: Learner) -> dict[str, Label]:
    """Every name that the learner knows, with the label of its class."""
    return learner.aliases | {str(label): label for label in learner.classes.tolist()}


def names_of(learner: Learner, label: Label) -> list[str]:
    """All names of a class, today's first. Empty if the learner has no such class."""
    known = labels_by_name(learner)
    if (own := known.get(str(label), label if label in known.values() else None)) is None:
        return []
    return sorted((name for name in known if known[name] == own), key=lambda n: n != str(own))


def counterparts(names: list[str], learner: Learner) -> list[Label]:
    """The learner's classes that go by any of the names."""
    known = labels_by_name(learner)
    return list(dict.fromkeys(known[name] for name in names if name in known))


def translation(source: Learner, target: Learner) -> dict[str, Label]:
    """For each name that only `source` knows, the label under which `target` should learn it."""
    known = labels_by_name(target)
    labels: dict[str, Label] = {}
    for label in source.classes.tolist():
        names = names_of(source, label)
        own = next(iter(counterparts(names, target)), label)
        labels |= {name: own for name in names if name not in known and name != str(own)}
    return labels


def add_aliases(learner: Learner, labels: dict[str, Label]) -> None:
    for name, label in labels.items():
        if name not in (known := labels_by_name(learner)) and str(label) in known:
            own = known[str(label)]
            learner.rename(own, name)  # a rename leaves the former name as an alias
            learner.rename(name, own)
