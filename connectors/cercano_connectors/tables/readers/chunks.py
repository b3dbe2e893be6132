"""A file or a pipe as chunks of text."""

import codecs
import io
import select
import time
from collections.abc import Iterator

import numpy as np

from cercano.support.arrays import Indices

CHUNK_BYTES = 2 * 2**20
MAX_ROW_LENGTH = 4 * 2**20
GATHER_SECONDS = 0.05  # how long to wait for more rows of a pipe

NOT_TEXT = "is not {} text; save the file as UTF-8, or name its encoding with --encoding"

Lines = tuple[Indices, list[str]]


def text_chunks(file: io.BufferedIOBase, encoding: str, is_pipe: bool) -> Iterator[str]:
    """Large chunks, or what a slow pipe has brought so far. Each line ends in a line feed.

    A byte that the encoding lacks becomes a lone surrogate, which spoils only its own row.
    """
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    lines = io.IncrementalNewlineDecoder(decoder, translate=True)
    last = ""
    while data := _read_ready(file, is_pipe):
        if text := lines.decode(data):
            yield text if last else text.removeprefix("\ufeff")
            last = text[-1]
    rest = lines.decode(b"", final=True)
    yield rest if (last + rest).endswith("\n") else rest + "\n"


def numbered_lines(texts: Iterator[str], source: str) -> Iterator[Lines]:
    """The lines of each chunk that are not blank, and their numbers."""
    rest, next_row = "", 1
    for chunk in texts:
        *lines, rest = (rest + chunk).split("\n")
        filled = [place for place, line in enumerate(lines) if line and not line.isspace()]
        yield next_row + np.array(filled, np.int64), [lines[place] for place in filled]
        next_row += len(lines)
        refuse_long_row(rest, source, next_row)


def _read_ready(file: io.BufferedIOBase, is_pipe: bool) -> bytes:
    if not is_pipe:
        return file.read(CHUNK_BYTES)
    data = bytearray()
    deadline = time.monotonic() + GATHER_SECONDS
    while len(data) < CHUNK_BYTES and (more := file.read1(CHUNK_BYTES)):
        data += more
        left = deadline - time.monotonic()
        if left < 0 or not select.select([file], [], [], left)[0]:
            break
    return bytes(data)


def is_decoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def refuse_long_row(rest: str, source: str, row_number: int) -> None:
    if len(rest) > MAX_ROW_LENGTH:
        raise ValueError(
            f"{source}, row {row_number} is longer than {MAX_ROW_LENGTH:,} characters, the limit"
        )
