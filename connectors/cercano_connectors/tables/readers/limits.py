"""The bounds under which a small file cannot fill the memory."""

MAX_COLUMNS = 100_000
BLOCK_CELLS = 4_000_000
BLOCK_BYTES = 32 * 2**20

# Real tables take up to some fifty times the size of their compressed files.
_BYTES_FOR_ANY_FILE, _BYTES_FOR_EACH_BYTE = 512 * 2**20, 100
_SIZE_OF_A_PIPE = 32 * 2**20


def allowance(file_size: int | None) -> int:
    """The most memory that the content of a file may take at once."""
    size = _SIZE_OF_A_PIPE if file_size is None else file_size
    return _BYTES_FOR_ANY_FILE + _BYTES_FOR_EACH_BYTE * size


def too_large(source: str, allowed: int, advice: str) -> ValueError:
    return ValueError(
        f"{source} unpacks to over {allowed // 2**20:,} MiB, the limit for its size; {advice}"
    )


def block_rows(width: int, source: str) -> int:
    """How many rows of this width make a block."""
    if width > MAX_COLUMNS:
        raise ValueError(f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    return BLOCK_CELLS // max(width, 1)
