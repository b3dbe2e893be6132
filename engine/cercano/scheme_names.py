"""The learning loops, by name."""

from cercano.anchored import Anchored
from cercano.rules.tuning import look_up
from cercano.scheme.context import Context
from cercano.scheme.interface import Scheme
from cercano.thesis.recipes import RECIPES
from cercano.thesis.scheme import Thesis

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
