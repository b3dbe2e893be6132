"""What the daemon's stored records share: a format number, and refusal by name."""

from typing import TypeVar

import msgspec

from cercano.snapshot import ModelFormatError

FORMAT = 2


class Stored(msgspec.Struct, kw_only=True):
    format: int = FORMAT


StoredT = TypeVar("StoredT", bound=Stored)


def read_stored(kind: type[StoredT], value: bytes | None, what: str) -> StoredT:
    try:
        if (found := msgspec.json.decode(value or b"", type=Stored).format) <= FORMAT:
            return msgspec.json.decode(value or b"", type=kind)
    except (ValueError, RecursionError) as error:
        raise ModelFormatError(f"{what} is damaged: {error}") from None
    raise ModelFormatError(
        f"{what} has the newer format {found}, and this Cercano reads up to {FORMAT}; upgrade it"
    )
