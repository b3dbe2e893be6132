"""Label a stream from a few labelled examples, and keep learning from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cercano.learner import Learner
    from cercano.options import Options
    from cercano.result import Result

__all__ = ["Learner", "Options", "Result"]


def __getattr__(name: str) -> Any:
    # FAISS and Numba take a while to load, and `cercano --help` needs neither.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"cercano.{name.lower()}"), name)
