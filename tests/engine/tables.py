"""Small labelled tables that are hard on a neighbour rule."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from cercano.examples import Examples


def quickly(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def examples_of(X, y):
    """Class number n, in order of appearance, is named cn."""
    codes = Examples.of(X, y).codes
    return Examples.of(X, [f"c{code}" for code in codes])


@st.composite
def tables(draw, least=1):
    """Points of a small grid, so that duplicates and tied distances abound, and sums are exact."""
    rows = draw(st.sampled_from([least, 2, 3, 5, 12, 20, 20, 28]))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    side, classes = draw(st.sampled_from([1, 3, 6, 6, 40])), draw(st.sampled_from([2, 3, 1, 2]))
    X = random.integers(0, side, (rows, draw(st.sampled_from([2, 3, 1]))))
    noise = random.random(rows) < draw(st.sampled_from([0.2, 0, 1]))
    return examples_of(
        X, np.where(noise, random.integers(0, classes, rows), X[:, 0] * classes // side)
    )


def blobs(rows, classes=3, width=4, apart=2.0, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, classes, rows)
    return random.normal(size=(rows, width)) + apart * np.eye(classes, width)[y], y
