"""What a learner has to beat. Each function gives a class code for each row of the stream."""

import numpy as np

from cercano.base.prototypes import one_hot
from cercano.examples import Examples
from cercano.reduction import Reducer
from cercano.rules.vote import inverse_distance, vote
from cercano.search import nearest
from cercano.support.arrays import Indices, Vectors

FROZEN_NEIGHBOURS = 3
CURVE_BATCHES = 20


def frozen(
    seed: Vectors, seed_codes: Indices, stream: Vectors, k: int = FROZEN_NEIGHBOURS
) -> Indices:
    """k-NN on the seed, weighted by inverse distance."""
    distances, indices = nearest(seed, stream, k)
    memberships = one_hot(seed_codes, seed_codes.max() + 1)
    return vote(inverse_distance(distances, 1e-12), indices, memberships).argmax(axis=1)


def majority(codes: Indices) -> Indices:
    """The class that turns out to be the commonest."""
    return np.full(len(codes), np.bincount(codes).argmax())


def last_label(seed_codes: Indices, codes: Indices) -> Indices:
    """The true label of the row before: hard to beat where classes come in runs."""
    return np.concatenate([seed_codes[-1:], codes[:-1]])


def supervised_curve(
    seed: Vectors, seed_codes: Indices, stream: Vectors, codes: Indices
) -> Indices:
    """The thesis's learning curve: 1-NN on the edited seed and the edited, true-labelled batches.

    The thesis scores each stage on held-out rows; here the next batch serves as those.
    """
    edit = Reducer.named("wilson-prob")
    base, base_codes = seed[:0], seed_codes[:0]
    batch, batch_codes, guesses = seed, seed_codes, []
    for rows in np.array_split(np.arange(len(stream)), min(CURVE_BATCHES, len(stream))):
        kept = edit(Examples.of(batch, batch_codes)).rows
        base, base_codes = np.vstack([base, batch[kept]]), np.append(base_codes, batch_codes[kept])
        batch, batch_codes = stream[rows], codes[rows]
        guesses.append(base_codes[nearest(base, batch, 1)[1][:, 0]])
    return np.concatenate(guesses)
