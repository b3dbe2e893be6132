"""Where in the input a sample was."""

import re
from typing import NamedTuple, Self

from cercano_connectors.codecs.faults import Unreadable, shown

_PATTERN = re.compile(r"(\d{1,9}):(\d{1,18}):(\d{1,9})", re.ASCII)


class Source(NamedTuple):
    """A record's partition and offset, and the sample's place in that record.

    >>> str(Source.parse("3:18822:0"))
    '3:18822:0'
    """

    partition: int
    offset: int
    index: int  # type: ignore[assignment]  # hides tuple.index, which nothing needs

    @classmethod
    def parse(cls, text: object) -> Self:
        match = _PATTERN.fullmatch(text) if isinstance(text, str) else None
        if match is None:
            raise Unreadable("bad_source", f"{shown(text)} is not partition:offset:index")
        return cls(*map(int, match.groups()))

    def __str__(self) -> str:
        return f"{self.partition}:{self.offset}:{self.index}"
