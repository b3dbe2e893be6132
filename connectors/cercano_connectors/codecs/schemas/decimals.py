"""Decimals as Java sends them: the digits in big-endian two's complement, and a scale."""

MAX_DIGITS = 1000  # the most that PostgreSQL lets a column declare


def scaled(unscaled: bytes, scale: int) -> int | float | None:
    """The number, whole if it has no decimals, or None if it is absurdly long.

    >>> scaled(b"\\x08\\x66", 2), scaled(b"\\xff", 0)
    (21.5, -1)
    """
    if len(unscaled) > MAX_DIGITS:
        return None
    digits = int.from_bytes(unscaled, signed=True)
    return float(f"{digits}e{-scale}") if scale else digits
