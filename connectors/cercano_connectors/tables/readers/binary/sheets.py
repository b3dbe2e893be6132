"""A program that turns the workbook on its standard input into rows, as MessagePack.

Calamine spreads a sheet over a full rectangle and copies each shared text, and aborts its process
when memory runs out. So it gets a process of its own, with a limit. To start quickly, this imports
nothing of Cercano.
"""

import resource
import sys
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec
from python_calamine import CalamineError, CalamineWorkbook, CellError

UNREADABLE = 3  # an exit status

Sheet = list[tuple[int, list[Any]]]  # the rows that are not empty, each with its number


def _rows(workbook: CalamineWorkbook, title: str) -> Sheet:
    sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
    rows: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [
        (number, list(map(_plain, row)))
        for number, row in enumerate(rows, 1)
        if row.count("") < len(row)
    ]


def _plain(value: Any) -> Any:
    """A workbook keeps every number as a float, but the label 7 was not typed as 7.0."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if type(value) is CellError:
        return value.value
    if type(value) is timedelta:
        return value // timedelta(microseconds=1)
    return None if value == "" else value


def _main(allowed: str, *wanted: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is in force already
        resource.setrlimit(resource.RLIMIT_AS, (int(allowed), int(allowed)))
    try:
        sys.stdin.buffer.seek(0)
        workbook = CalamineWorkbook.from_filelike(sys.stdin.buffer)
        sheets = {
            title: _rows(workbook, title) if title in (wanted or [title]) else []
            for title in workbook.sheet_names
        }
    except CalamineError as error:
        print(error, file=sys.stderr)
        sys.exit(UNREADABLE)
    sys.stdout.buffer.write(msgspec.msgpack.encode(sheets))


if __name__ == "__main__":
    _main(*sys.argv[1:])
