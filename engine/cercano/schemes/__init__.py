"""The learning loops, by name."""

from cercano.schemes.anchored import Anchored
from cercano.schemes.context import Context
from cercano.schemes.scheme import Scheme
from cercano.schemes.thesis import RECIPES, Thesis
from cercano.tuning import look_up

SCHEMES = {"anchored": None, **RECIPES}


def make_scheme(context: Context) -> Scheme:
    options = context.options
    if recipe := look_up(options.scheme.lower(), SCHEMES, "scheme"):
        return Thesis(context, recipe)
    if options.rule or options.editor or options.condenser:
        raise ValueError(
            "rule, editor and condenser are parts of a thesis scheme: "
            f"set scheme to one of {', '.join(RECIPES)}"
        )
    return Anchored(context)
