"""Finding a class of one model in another, where it may have another name or spelling."""

from collections.abc import Iterable

from cercano.base.classes import Classes
from cercano.learner import Learner
from cercano.support.arrays import Label


def classes_of(learner: Learner) -> Classes:
    """They are found by any spelling, and by their former names."""
    today = Classes(learner.classes.tolist())
    return Classes(today.labels, [(name, today.code(x)) for name, x in learner.aliases.items()])


def names_of(classes: Classes, label: Label) -> list[str]:
    """All names of a class, today's first. Empty if there is no such class."""
    if (code := classes.find(label)) is None:
        return []
    return [classes.names[code], *(name for name, at in classes.aliases.items() if at == code)]


def counterparts(names: Iterable[str], classes: Classes) -> list[Label]:
    """The classes that go by any of the names."""
    codes = dict.fromkeys(map(classes.find, names))
    return [classes.labels[code] for code in codes if code is not None]


def translated(label: Label, source: Classes, target: Classes) -> Label:
    """The label under which `target` should learn what `source` knew by this one."""
    if target.find(label) is not None or (code := source.find(label)) is None:
        return label
    return next(iter(counterparts(names_of(source, label), target)), source.labels[code])


def add_aliases(source: Classes, learner: Learner) -> None:
    """Have the learner know its classes by the names that only `source` has for them."""
    target = classes_of(learner)
    for name in [*source.names, *source.aliases]:
        if target.find(name) is None and (own := counterparts(names_of(source, name), target)):
            learner.rename(own[0], name)  # a rename leaves the former name as an alias
            learner.rename(name, own[0])
            target = classes_of(learner)
