"""A record that gets no answer, kept as it came, with the cause and its place in headers."""

from cercano_connectors.codecs.faults import Fault
from cercano_connectors.codecs.limits import (
    MAX_ENVELOPE_BYTES,
    MAX_OUTPUT_BYTES,
    GivenHeaders,
    envelope_size,
)


def dead_letter(
    fault: Fault,
    *,
    topic: str,
    partition: int,
    offset: int,
    key: bytes | None,
    value: bytes | None,
    headers: GivenHeaders | None,
) -> tuple[bytes | None, bytes | None, list[tuple[str, bytes | None]]]:
    """The key, value and headers to write. What Kafka could not take is cut, and named."""
    notes = {
        "cause": fault.cause,
        "detail": fault.detail,
        "topic": topic,
        "partition": partition,
        "offset": offset,
    }
    cuts = []
    if envelope_size(key, headers) > MAX_ENVELOPE_BYTES and headers:
        cuts.append(f"{len(headers)} headers dropped")
        headers = None
    if key and len(key) > MAX_ENVELOPE_BYTES:
        cuts.append(f"key cut from {len(key)} bytes")
        key = key[:MAX_ENVELOPE_BYTES]
    if value and len(value) > MAX_OUTPUT_BYTES:
        cuts.append(f"value cut from {len(value)} bytes")
        value = value[:MAX_OUTPUT_BYTES]
    if cuts:
        notes["cut"] = ", ".join(cuts)
    added = [(f"cercano.{name}", str(note).encode()) for name, note in notes.items()]
    # A dead letter that was sent again and failed again carries only its newest cause.
    stale = {f"cercano.{name}" for name in [*notes, "cut"]}
    return key, value, [*(header for header in headers or () if header[0] not in stale), *added]
