"""Finding the programs that deploy/test-tools provides."""

import os
import shutil
from pathlib import Path

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_SEARCHED = os.pathsep.join([os.environ["PATH"], str(_CACHE / "cercano/tools/usr/bin")])


def find_program(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if path := shutil.which(name, path=_SEARCHED):
            return path
    pytest.fail(f"{names[0]} is missing: run deploy/test-tools")
