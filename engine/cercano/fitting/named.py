"""From the name of a space to a fitted one. A name is a step, or several joined by "+"."""

from dataclasses import replace

import numpy as np

from cercano.columns.columns import LARGEST, Columns
from cercano.fitting import reshaping
from cercano.fitting.automatic import automatic
from cercano.fitting.training import Step, TrainingSet
from cercano.options import Options
from cercano.space.features import Features, usual_row
from cercano.space.space import Space
from cercano.support.arrays import Floats, Indices

PLAIN_SPACES = ("scale", "none")


def fit_space(
    raw: Floats,
    codes: Indices,
    columns: Columns,
    options: Options,
    unlabelled: Floats | None = None,
) -> Space:
    """The space that `options` names, fitted to a seed whose classes are numbered from 0.

    >>> raw = np.array([[1.7e9, 10], [1.7e9 + 2, 30]])
    >>> space = fit_space(raw, np.array([0, 1]), Columns.numbered(2), Options())
    >>> space.name, space.transform(raw).tolist()
    ('scale', [[0.0, 0.0], [2.0, 2.0]])
    """
    return fit_named(TrainingSet(raw, np.asarray(codes, np.int64), columns, options, unlabelled))


def first_step(raw: Floats, codes: Indices, columns: Columns, options: Options) -> Space:
    """The space under a learned metric: plain scaling, from which any later fit can start."""
    space = plain_space(_checked(TrainingSet(raw, codes, columns, options, None)))
    return replace(space, name="learned", features=space.features.uncut())


def fit_named(training: TrainingSet) -> Space:
    options = _checked(training).options
    names = options.space.split("+")
    space = plain_space(training, scaled=names[0] != "none")
    if names == ["auto"]:
        return automatic(space, training)
    steps = [(name, _step(name)) for name in (names[1:] if names[0] in PLAIN_SPACES else names)]
    for name, step in steps:
        if space.projection:
            raise ValueError(f"{name} cannot follow a step that mixes features: {options.space}")
        space = step(space, training)
    return replace(space, name=options.space)


def takes_keep(name: str) -> bool:
    """Whether the space of this name selects or extracts some number of features."""
    return not set(name.split("+")) <= {"auto", *PLAIN_SPACES, *reshaping.STEPS}


def plain_space(training: TrainingSet, scaled: bool = True) -> Space:
    """Angles are taken among the raw values, as the makers of embeddings intend."""
    raw, columns, cosine = training.raw, training.columns, training.options.metric == "cosine"
    if cosine:
        features = Features.unscaled(raw, columns, centred=False)
        features = replace(features, limit=np.full(len(features), LARGEST))
    elif scaled:
        features = Features.standardised(raw, training.codes, columns)
    else:
        features = Features.unscaled(raw, columns, centred=True)
    return Space("scale", usual_row(raw), features, cosine)


def _checked(training: TrainingSet) -> TrainingSet:
    if training.options.keep and not takes_keep(name := training.options.space):
        last = name.rpartition("+")[2]
        raise ValueError(f"keep needs a selection or an extraction as the space, not {last!r}")
    return training


def _step(name: str) -> Step:
    if name in reshaping.STEPS:
        return reshaping.STEPS[name]
    from cercano.fitting.methods import method_named  # these bring scikit-learn, which loads slowly

    return method_named(name)
