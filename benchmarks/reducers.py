"""Editing and condensing beside imbalanced-learn, and at a million rows.

    python -m benchmarks.reducers DATA_FOLDER

Both libraries go through `fit_resample`. Larger sets are satimage, enlarged with jitter. Slight
jitter makes near copies, which flatter an index; ten deviations leave it nothing but noise.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour, EditedNearestNeighbours

from benchmarks.data import load
from cercano.sklearn import CondensingSampler, EditingSampler

Rows = tuple[np.ndarray, np.ndarray]


def satimage(folder: Path, rows: int, jitter: float) -> Rows:
    X, y, _ = load(folder, "satimage")
    random = np.random.default_rng(0)
    picked = random.integers(len(y), size=rows)
    enlarged = random.standard_normal((rows, X.shape[1]), np.float32)
    enlarged *= jitter * X.std(axis=0)
    enlarged += X.astype(np.float32)[picked]
    return enlarged, y[picked]


def timed(sampler: Any, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    sampler.fit_resample(X[:: len(X) // 200], y[:: len(X) // 200])  # loads the compiled loops
    start = time.perf_counter()
    sampler.fit_resample(X, y)
    return time.perf_counter() - start, sampler.sample_indices_


def race(title: str, ours: Any, peer: Any, rows: Rows) -> None:
    (seconds, kept), (peer_seconds, peer_kept) = timed(ours, *rows), timed(peer, *rows)
    print(
        f"{title}: {seconds:.3f} s, imbalanced-learn {peer_seconds:.2f} s, "
        f"{peer_seconds / seconds:.1f}x; kept {len(kept):,} and {len(peer_kept):,} rows, "
        f"{len(np.intersect1d(kept, peer_kept)):,} in common",
        flush=True,
    )


def at_a_million(method: str, folder: Path) -> str:
    seconds, kept = timed(EditingSampler(method), *satimage(folder, 1_000_000, 0.3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{method}, 1,000,000 x 36: {seconds:.1f} s, {peak:,.0f} MB in all; kept {len(kept):,}"


def main(folder: Path) -> None:
    # By default the peer keeps its smallest class whole, so it keeps more rows than Hart does.
    peer = CondensedNearestNeighbour(random_state=0)
    race("Hart, phoneme", CondensingSampler("hart"), peer, load(folder, "phoneme")[:2])
    # The two break a tied vote differently, which shows most where the rows are noise.
    for jitter in (0.05, 0.3, 10):
        peer = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode", n_jobs=-1)
        rows = satimage(folder, 100_000, jitter)
        race(f"Wilson, 100,000 x 36, jitter {jitter}", EditingSampler("wilson"), peer, rows)
    for method in ("wilson-prob", "dens-k2"):
        with ProcessPoolExecutor(1, get_context("spawn")) as own_process:
            print(own_process.submit(at_a_million, method, folder).result(), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
