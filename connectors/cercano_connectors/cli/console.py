"""What commands tell the user. It goes to standard error: standard output is for results."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cercano.space import Columns

NAMES_SHOWN = 12


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    r"""Spell out control characters, so that a label from a file cannot steer the terminal.

    >>> print(printable("año\x1b[2J"))
    año\x1b[2J
    """
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:NAMES_SHOWN])
    return shown if len(names) <= NAMES_SHOWN else f"{shown} and {len(names) - NAMES_SHOWN:,} more"


def say_columns(columns: "Columns") -> None:
    """Tell which columns are features, and why the others are not."""
    used = [
        column.name if column.kind == "number" else f"{column.name} ({column.kind})"
        for column in columns.used
    ]
    say(f"Features: {listed(used)}")
    if columns.left_out:
        say(f"Left out: {listed([f'{name} ({why})' for name, why in columns.left_out.items()])}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print results to standard output: names in the first column, figures in the others."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, title in enumerate(header):
        table.add_column(Text(title), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
