"""Taking a table out of its compression or its archive."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import Any

import zstandard

from cercano_connectors.tables.readers import chunks, limits

DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
ZIP = (b"PK\x03\x04", b"PK\x05\x06")

_MOST_LAYERS = 3
_COMPRESSIONS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(
        zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    ),
}
_TAR = re.compile(rb".{257}ustar(\x0000|  \x00)", re.DOTALL)
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "content.xml", "xl/workbook.xml"}
_NOTES = re.compile(
    r"(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[cs]e|index)(\.\w+)?)|.*\.(names|md|pdf)", re.I
)


class Unpacker:
    """Holds a file's content, layer by layer. `stack` closes whatever that opens."""

    def __init__(
        self, file: io.BufferedReader, source: str, allowed: int, stack: ExitStack
    ) -> None:
        self.content: Any = file
        self._is_on_disk = file.seekable()
        self._source, self._allowed, self._stack = source, allowed, stack

    def unpack(self, member: str | None) -> bytes:
        """Open all layers, and return the content's first bytes. `member` names an archive's."""
        for _ in range(_MOST_LAYERS + 1):
            start = self.content.peek(512)
            openers = [open_ for mark, open_ in _COMPRESSIONS.items() if re.match(mark, start)]
            if openers:
                inner = openers[0](self.content)
            elif _TAR.match(start):
                tar = self._stack.enter_context(tarfile.open(fileobj=self.on_disk(), mode="r:"))  # noqa: SIM115
                names = [entry.name for entry in tar if entry.isfile()]
                inner = tar.extractfile(self._choose(names, member))
            elif start.startswith(ZIP) and not (self.is_workbook() or self.is_npz()):
                archive = zipfile.ZipFile(self.on_disk())
                names = [name for name in archive.namelist() if not name.endswith("/")]
                try:
                    inner = archive.open(self._choose(names, member))
                except RuntimeError as error:  # a password, or a rare compression
                    raise ValueError(f"{self._source} cannot be unzipped: {error}") from None
            else:
                return start
            self.content, self._is_on_disk = self._stack.enter_context(inner), False
        raise ValueError(f"{self._source} is packed more than {_MOST_LAYERS} times over")

    def on_disk(self) -> Any:
        """The content as a real file at its start, for the formats that are read from their end."""
        if not self._is_on_disk:
            copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            while data := self.content.read(chunks.CHUNK_BYTES):
                if copy.write(data) and copy.tell() > self._allowed:
                    raise limits.too_large(self._source, self._allowed, "unpack it first")
            self.content, self._is_on_disk = copy, True
        self.content.seek(0)
        return self.content

    def is_workbook(self) -> bool:
        return not _WORKBOOK_PARTS.isdisjoint(zipfile.ZipFile(self.on_disk()).namelist())

    def is_npz(self) -> bool:
        names = zipfile.ZipFile(self.on_disk()).namelist()
        return bool(names) and all(name.endswith(".npy") for name in names)

    def _choose(self, names: Sequence[str], member: str | None) -> str:
        named = [name for name in names if member in (name, PurePosixPath(name).name)]
        tables = named or [name for name in names if not _NOTES.fullmatch(name)] or names
        if len(tables) != 1:
            held = f"{', '.join(tables):.300}; choose one with --sheet" if tables else "no file"
            raise ValueError(f"{self._source} holds {held}")
        return tables[0]
