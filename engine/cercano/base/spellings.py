"""The ways in which Python, JSON and files spell one and the same label."""

import re
from collections.abc import Iterable
from decimal import Decimal

import msgspec

from cercano.support.arrays import Label

# A leading zero, or an exponent without a point, makes a code: 007 is not 7, and 2E1 is not 20.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.[0-9]+([eE][+-]?[0-9]{1,2})?)?")


def spellings(label: Label) -> tuple[Label, ...]:
    """The closest first. Two labels that share one are the same class.

    >>> spellings("1.0"), spellings(True)
    (('1.0', '1'), ('True', 'True', 'true', 'true', True))
    """
    plain = plain_label(label)
    if type(label) is str:
        return label, _shortest(label)
    as_key = plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()
    # The value itself comes last: Python takes True for 1, so no dictionary could hold both.
    return str(plain), str(label), _shortest(str(plain)), as_key, plain


def usual_spellings(texts: Iterable[str]) -> list[str]:
    """For each text, the shortest among `texts` that spells the same label.

    >>> usual_spellings(["1.0", "1", "2.0", "01", "True", "true"])
    ['1', '1', '2.0', '01', 'True', 'True']
    """
    keys = [(_shortest(text), text) for text in texts]
    usual: dict[str, str] = {}
    for key, text in sorted(keys, key=lambda pair: len(pair[1])):
        usual.setdefault(key, text)
    return [usual[key] for key, _ in keys]


def plain_label(label: Label) -> Label:
    """A member of an enumeration, or of any other subclass, as the value that is stored."""
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, float):
        return float(label)
    return label if isinstance(label, bool) else int(label)


def _shortest(text: str) -> str:
    if text.lower() in ("true", "false"):
        return text.lower()
    if _NUMBER.fullmatch(text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return text
