"""How `process` grows with ten times the prototypes, features or classes, and with a second core.

    python -m benchmarks.growth

The rows are generated: each class is a cloud in 8 hidden features, seen through a random map.
Each case runs in a process of its own, so that its peak memory is its own.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import faiss
import numpy as np

from cercano import Learner

USUAL = {"prototypes": 10_000, "features": 36, "classes": 10, "threads": 1}
CHANGES = [{}, {"prototypes": 100_000}, {"features": 360}, {"classes": 100}, {"threads": 2}]
BATCH_ROWS, BATCHES = 10_000, 20


def measure(prototypes: int, features: int, classes: int, threads: int) -> str:
    faiss.omp_set_num_threads(threads)
    rng = np.random.default_rng(0)
    centres, seen_as = 3 * rng.normal(size=(classes, 8)), rng.normal(size=(8, features))

    def draw(rows: int) -> tuple[np.ndarray, np.ndarray]:
        y = rng.integers(classes, size=rows)
        hidden = (centres[y] + rng.normal(size=(rows, 8))).astype(np.float32)
        # Not a matrix product, whose threads would spin on into the timed part.
        return np.einsum("ij,jk->ik", hidden, seen_as.astype(np.float32)), y

    Learner.from_seed(*draw(1000), space="scale").process(draw(5000)[0])  # loads compiled loops
    seed, start = draw(prototypes), time.perf_counter()
    learner = Learner.from_seed(*seed, space="scale")
    seeding, processing = time.perf_counter() - start, 0.0
    for _ in range(BATCHES):
        batch, start = draw(BATCH_ROWS)[0], time.perf_counter()
        learner.process(batch)
        processing += time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"seeding {seeding:5.2f} s, {BATCHES * BATCH_ROWS / processing:8,.0f} rows/s, "
        f"peak {peak:4.0f} MB, model {len(learner.to_bytes()) / 1e6:5.1f} MB"
    )


def main() -> None:
    for change in CHANGES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(f"{change or USUAL!s:70}", pool.submit(measure, **USUAL | change).result())


if __name__ == "__main__":
    main()
