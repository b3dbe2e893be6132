"""The bounds on a record.

An answer that Kafka cannot take would abort its transaction for ever. So `MAX_SAMPLES` answers,
each with the longest id and label, fit in `MAX_OUTPUT_BYTES`; and that, with the longest key and
headers, stays under the 1,000,000 bytes that every client and broker takes by default.
"""

from collections.abc import Sequence

MAX_INPUT_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 64
MAX_SAMPLES = 1000
MAX_NAME_BYTES = 256  # of an id or a label, written as JSON
MAX_DETAIL_BYTES = 200
MAX_ENVELOPE_BYTES = 128 * 1024
MAX_OUTPUT_BYTES = 850_000

GivenHeaders = Sequence[tuple[str, bytes | None]]

_HEADER_OVERHEAD = 10  # two lengths, as variable-length integers


def envelope_size(key: bytes | None, headers: GivenHeaders | None) -> int:
    """The most bytes that a key and headers take in a record."""
    size = len(key or b"")
    for name, value in headers or ():
        size += len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD
    return size
