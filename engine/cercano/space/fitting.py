"""From the name of a space to a fitted one. A name is a step, or several joined by "+"."""

from dataclasses import replace

import numpy as np

from cercano.space import reshaping
from cercano.space.automatic import automatic
from cercano.space.columns import LARGEST
from cercano.space.examples import Examples, Step
from cercano.space.features import Features, usual_row
from cercano.space.space import Space

PLAIN_SPACES = ("scale", "none")


def fit_space(examples: Examples) -> Space:
    options = examples.options
    names = options.space.split("+")
    if options.keep and not takes_keep(options.space):
        raise ValueError(f"keep needs a selection or an extraction as the space, not {names[-1]!r}")
    space = plain_space(examples, scaled=names[0] != "none")
    if names == ["auto"]:
        return automatic(space, examples)
    steps = [(name, _step(name)) for name in (names[1:] if names[0] in PLAIN_SPACES else names)]
    for name, step in steps:
        if space.projection:
            raise ValueError(f"{name} cannot follow a step that mixes features: {options.space}")
        space = step(space, examples)
    return replace(space, name=options.space)


def takes_keep(name: str) -> bool:
    """Whether the space of this name selects or extracts some number of features."""
    return not set(name.split("+")) <= {"auto", *PLAIN_SPACES, *reshaping.STEPS}


def plain_space(examples: Examples, scaled: bool = True) -> Space:
    """Angles are taken among the raw values, as the makers of embeddings intend."""
    raw, columns, cosine = examples.raw, examples.columns, examples.options.metric == "cosine"
    if cosine:
        features = Features.unscaled(raw, columns, centred=False)
        features = replace(features, limit=np.full(len(features), LARGEST))
    elif scaled:
        features = Features.standardised(raw, examples.codes, columns)
    else:
        features = Features.unscaled(raw, columns, centred=True)
    return Space("scale", usual_row(raw), features, cosine)


def _step(name: str) -> Step:
    if name in reshaping.STEPS:
        return reshaping.STEPS[name]
    from cercano.space.methods import method_named  # these bring scikit-learn, which loads slowly

    return method_named(name)
