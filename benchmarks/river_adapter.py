"""The River adapter beside River's k-NN, each predicting and learning one sample at a time.

    python -m benchmarks.river_adapter DATA_FOLDER [SET]

River's k-NN needs every label. The adapter is timed with every label, and with none past the seed.
"""

import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
from river import neighbors

from cercano.river import CercanoClassifier

SEED_ROWS = 1024


def run(name: str, model: Any, samples: list[Any], labels: list[Any], labelled: bool) -> float:
    for x, y in zip(samples[:SEED_ROWS], labels, strict=False):
        model.learn_one(x, y)
    model.predict_one(samples[0])
    right, start = 0, time.perf_counter()
    for x, y in zip(samples[SEED_ROWS:], labels[SEED_ROWS:], strict=True):
        right += model.predict_one(x) == y
        model.learn_one(x, y if labelled else None)
    count = len(samples) - SEED_ROWS
    rate = count / (time.perf_counter() - start)
    print(f"{name:28} {rate:8,.0f} samples/s  accuracy {right / count:.1%}", flush=True)
    return rate


def main(folder: str, name: str = "satimage") -> None:
    table = pd.read_csv(Path(folder) / f"{name}.csv.gz").sample(frac=1, random_state=0)
    labels = table.pop("label").tolist()
    samples = table.astype(float).to_dict("records")
    engines = {"default": None, "lazy search": neighbors.LazySearch(window_size=SEED_ROWS)}
    peer = max(
        run(f"River, {title}", neighbors.KNNClassifier(engine=engine), samples, labels, True)
        for title, engine in engines.items()
    )
    warm = CercanoClassifier()  # loads the compiled loops
    for row, x in enumerate(samples[: 3 * SEED_ROWS]):
        warm.learn_one(x, labels[row] if row % 2 else None)
    for title, labelled in (("every label", True), ("no more labels", False)):
        rate = run(f"Cercano, {title}", CercanoClassifier(), samples, labels, labelled)
        print(f"{'':28} {rate / peer:8.1f}x the faster of River's")


if __name__ == "__main__":
    main(*sys.argv[1:])
