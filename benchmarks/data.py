"""The public sets, as the library's benchmarks use them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cercano import Learner


class Split(NamedTuple):
    seed_x: np.ndarray
    seed_y: np.ndarray
    x: np.ndarray
    y: np.ndarray
    metric: str

    def learner(self) -> Learner:
        return Learner.from_seed(self.seed_x, self.seed_y, metric=self.metric)


def load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray, str]:
    """The rows, their class numbers, and the metric that suits them."""
    if (path := folder / f"{name}.npz").exists():
        data = np.load(path)
        return data["X"].astype(float), np.unique(data["y"], return_inverse=True)[1], "cosine"
    table = pd.read_csv(folder / f"{name}.csv.gz")
    codes = pd.factorize(table.pop("label"))[0]
    return table.to_numpy(float), codes, "euclidean"


def enlarged(folder: Path, name: str, seed_rows: int, stream_rows: int) -> Split:
    """A set split in two, and each half enlarged with jitter: no stream row copies a seed row."""
    x, y, metric = load(folder, name)
    rng = np.random.default_rng(0)
    order, parts = rng.permutation(len(y)), []
    for half, rows in ((order[::2], seed_rows), (order[1::2], stream_rows)):
        picked = rng.choice(half, rows)
        jitter = rng.standard_normal((rows, x.shape[1]), np.float32) * (0.05 * x.std(axis=0))
        parts += [(x[picked] + jitter).astype(np.float32), y[picked]]
    return Split(*parts, metric)


def in_order(folder: Path, name: str, seed_rows: int) -> Split:
    """A stream whose first rows are the seed."""
    x, y, metric = load(folder, name)
    return Split(x[:seed_rows], y[:seed_rows], x[seed_rows:], y[seed_rows:], metric)


def few_labels(folder: Path, name: str, per_class: int, draw: int = 0) -> Split:
    """A shuffled set, with the first rows of each class as the seed."""
    x, y, metric = load(folder, name)
    order = np.random.default_rng(draw).permutation(len(y))
    x, y = x[order], y[order]
    in_seed = pd.Series(y).groupby(y).cumcount().to_numpy() < per_class
    return Split(x[in_seed], y[in_seed], x[~in_seed], y[~in_seed], metric)
