"""The learning loops, by name."""

from cercano.schemes.anchored import Anchored
from cercano.schemes.scheme import Context, Scheme


def make_scheme(context: Context) -> Scheme:
    if context.options.scheme == "anchored":
        return Anchored(context)
    raise ValueError(f"scheme must be anchored, not {context.options.scheme!r}")
