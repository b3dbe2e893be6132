"""Settings that are secrets, and reading them."""

from dataclasses import field
from pathlib import Path
from typing import Any


def secret(explanation: str) -> Any:
    """A setting that is never printed, and has no flag: any user of a machine can see flags."""
    return field(default=None, repr=False, metadata={"help": explanation})


def reveal(value: str | None, file: Path | None) -> str | None:
    """A secret from its file, which is read anew each time, or else the value itself."""
    return file.read_text(encoding="utf-8").rstrip("\r\n") if file else value
