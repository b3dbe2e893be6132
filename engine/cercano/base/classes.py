"""The caller's labels, and the column that each one has in a membership."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cercano.base.spellings import plain_label, spellings
from cercano.support.arrays import Indices, Label
from cercano.support.text import is_unicode

MAX_CLASSES = 1000
MAX_LABEL_LENGTH = 256


def read_labels(y: Any, rows: int) -> list[Label]:
    """One plain Python label a row, or a ValueError that names the first bad one."""
    column = np.asarray(y, object if isinstance(y, list | tuple) else None)
    if column.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"expected {rows} labels, one a row, not an array of shape {column.shape}")
    labels = column.ravel().tolist()
    if column.dtype == object:
        labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    try:
        distinct: Iterable[Any] = dict.fromkeys(labels)
    except TypeError:
        distinct = labels
    for label in distinct:
        if cause := label_fault(label):
            row = next(row for row, other in enumerate(labels) if other is label)
            raise ValueError(f"row {row}: {cause}")
    return labels


def label_fault(label: object) -> str | None:
    """Why this cannot be a label, if it cannot."""
    if label is None or (isinstance(label, float) and not np.isfinite(label)):
        return "the label is missing"
    if not isinstance(label, Label):
        return f"a label must be text or a number, not {label!r:.60}"
    if isinstance(label, int) and not -(2**63) <= label < 2**64:
        return "the label is a whole number of more than 64 bits; give it as text"
    text = str(plain_label(label))
    if not is_unicode(text):
        return f"the label {text!r:.60} is not valid Unicode"
    if not text.strip():
        return "the label is empty"
    if len(text) > MAX_LABEL_LENGTH:
        return f"the label is longer than {MAX_LABEL_LENGTH} characters"
    return None


class Classes:
    """Labels in the order of their first appearance, so that no result depends on their names.

    A label is also known by its other spellings, as files and JSON give one class as 7, "7" and
    "7.0", and by any name that it had before. Instances never change.

    >>> classes, codes = Classes().including(["worn", 7, "worn", "7.0", "007"])
    >>> classes.labels, codes.tolist()
    (('worn', 7, '007'), [0, 1, 0, 1, 2])
    """

    def __init__(self, labels: Sequence[Label] = (), aliases: Iterable[Any] = ()) -> None:
        self.labels = tuple(labels)
        self.names = tuple(str(plain_label(label)) for label in labels)
        self.aliases: dict[str, int] = dict(aliases)  # former names, as text
        self.array = _as_array(self.labels)
        known = [*zip(self.labels, range(len(self)), strict=True), *self.aliases.items()]
        self._codes = {each: code for label, code in known[::-1] for each in spellings(label)}
        # A model of format 1 may hold two spellings as two classes. Each keeps its own name.
        self._codes.update([*self.aliases.items(), *zip(self.names, range(len(self)), strict=True)])

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, label: Label) -> int | None:
        label = label.item() if isinstance(label, np.generic) else label
        return None if label_fault(label) else _look_up(self._codes, label)

    def code(self, label: Label) -> int:
        if (code := self.find(label)) is None:
            known = ", ".join(map(repr, self.labels[:10])) + (", ..." if len(self) > 10 else "")
            raise ValueError(f"there is no class {label!r}; the classes are {known}")
        return code

    def name(self, label: Label) -> str:
        """The text by which options know the class today."""
        return self.names[self.code(label)]

    def including(
        self, labels: Sequence[Label], most: int = MAX_CLASSES
    ) -> tuple["Classes", Indices]:
        """These classes and the new ones among `labels`, with the code of each label."""
        known, new = dict(self._codes), list[Label]()
        typed = list(zip(map(type, labels), labels, strict=True))  # or True would stand for 1
        codes = dict.fromkeys(typed, 0)
        for kind, label in codes:
            if (code := _look_up(known, label)) is None:
                code = len(self) + len(new)
                if code >= most:
                    cause = f"{label!r} is one class too many; the most is {most}"
                    raise ValueError(f"row {labels.index(label)}: {cause}")
                known.update(dict.fromkeys(spellings(label), code))
                new.append(label)
            codes[kind, label] = code
        classes = Classes([*self.labels, *new], self.aliases.items()) if new else self
        return classes, np.fromiter(map(codes.__getitem__, typed), np.int64, len(labels))

    def renamed(self, old: Label, new: Label) -> tuple["Classes", Indices]:
        """With `old` called `new`, merged if that is a class; and each former code's new one."""
        if cause := label_fault(new):
            raise ValueError(cause)
        code, target = self.code(old), self.find(new)
        aliases = self.aliases | {self.names[code]: code}
        if target is None or target == code or Classes(self.labels).find(new) is None:
            taken = set(spellings(new))
            aliases = {
                name: at for name, at in aliases.items() if taken.isdisjoint(spellings(name))
            }
            labels = [*self.labels[:code], new, *self.labels[code + 1 :]]
            return Classes(labels, aliases.items()), np.arange(len(self))
        return Classes(self.labels, aliases.items()).without(code, heir=target)

    def without(self, code: int, heir: int | None = None) -> tuple["Classes", Indices]:
        """Drop a class, or merge it into `heir`. Also gives each old code's new one, or -1."""
        recoded = np.arange(len(self)) - (np.arange(len(self)) > code)
        recoded[code] = -1 if heir is None else recoded[heir]
        aliases = [
            (name, int(recoded[at])) for name, at in self.aliases.items() if recoded[at] >= 0
        ]
        return Classes(self.labels[:code] + self.labels[code + 1 :], aliases), recoded

    def state(self) -> dict[str, Any]:
        return {"labels": list(map(plain_label, self.labels)), "aliases": self.aliases}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Classes":
        classes = cls(read_labels(state["labels"], len(state["labels"])), state["aliases"].items())
        if not set(classes.aliases.values()) <= set(range(len(classes))):
            raise ValueError("an alias names no class")
        return classes


def _look_up(codes: Mapping[Label, int], label: Label) -> int | None:
    return next((codes[each] for each in spellings(label) if each in codes), None)


def _as_array(labels: tuple[Label, ...]) -> NDArray[Any]:
    # NumPy would turn a mix of text and numbers into text, and integers among floats into floats.
    array = np.array(labels)
    if [(type(label), label) for label in array.tolist()] != [(type(x), x) for x in labels]:
        array = np.array(labels, object)
    array.flags.writeable = False
    return array
