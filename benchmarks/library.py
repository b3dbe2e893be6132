"""`process`, with learning on, and `classify`, beside their peers on the same rows and cores.

    python -m benchmarks.library DATA_FOLDER [--only process large classify river] [--sets NAME ...]

Everyone gets the stream in batches, and is timed after a first batch. No set-up is timed.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from river import neighbors

from benchmarks import peers
from benchmarks.data import Split, enlarged, in_order
from cercano import Learner

SETS = ["banana", "penbased", "satimage", "gas-drift", "banking77-minilm"]
BATCH_ROWS, STREAM_ROWS = 10_000, 200_000
PEER_SECONDS = 3  # a frozen peer's speed does not change, so a slow one is stopped early


class Timing(NamedTuple):
    rate: float
    right: np.ndarray


def timed(classify: peers.Classifier, split: Split, seconds: float = np.inf) -> Timing:
    labels, start = [], time.perf_counter()
    for first in range(0, len(split.x), BATCH_ROWS):
        labels.append(classify(split.x[first : first + BATCH_ROWS]))
        if (elapsed := time.perf_counter() - start) > seconds:
            break
    found = np.concatenate(labels)
    return Timing(len(found) / elapsed, found == split.y[: len(found)])


def fastest(rivals: dict[str, peers.Classifier], split: Split) -> tuple[str, Timing]:
    for classify in rivals.values():
        classify(split.x[:500])
    timings = {name: timed(classify, split, PEER_SECONDS) for name, classify in rivals.items()}
    return max(timings.items(), key=lambda item: item[1].rate)


def report(title: str, learner: Learner, ours: Timing, name: str, peer: Timing) -> None:
    rows = len(peer.right)
    print(
        f"{title:34} {ours.rate:9,.0f}/s {ours.right[:rows].mean():6.1%} | {name:14} "
        f"{peer.rate:9,.0f}/s {peer.right.mean():6.1%} | {ours.rate / peer.rate:5.1f}x | "
        f"held {len(learner):,}, admitted {learner.stats().admitted:,}",
        flush=True,
    )


def processing(split: Split) -> tuple[Learner, Timing]:
    learner = split.learner()
    Learner.from_bytes(learner.to_bytes()).process(split.x[:30_000])  # loads the compiled loops
    return learner, timed(lambda x: learner.process(x).labels, split)


def splits(folder: Path, sets: list[str], seed_rows: int) -> Iterator[tuple[str, Split]]:
    for name in sets:
        split = enlarged(folder, name, seed_rows, STREAM_ROWS)
        yield f"{name} ({split.x.shape[1]})", split


def process(folder: Path, sets: list[str], seed_rows: int = 10_000) -> None:
    for title, split in splits(folder, sets, seed_rows):
        rivals = {"FAISS flat": peers.faiss_flat(split), "scikit-learn": peers.scikit_learn(split)}
        report(title, *processing(split), *fastest(rivals, split))


def large(folder: Path, sets: list[str]) -> None:
    process(folder, sets, 100_000)


def classify(folder: Path, sets: list[str]) -> None:
    for title, split in splits(folder, sets, 10_000):
        rivals = {f"IVF {lists}": peers.faiss_ivf(split, lists) for lists in (100, 200, 400)}
        learner = split.learner()
        learner.classify(split.x[:500])
        ours = timed(lambda x, learner=learner: learner.classify(x).labels, split)
        report(title, learner, ours, *fastest(rivals, split))


def river_k_nn(split: Split, rows: int = 3000) -> Timing:
    """The faster of River's two search engines. It is told each true label after its answer."""
    scale, timings = peers.scaler(split), []
    seed, stream = (
        [dict(enumerate(row)) for row in scale(x).tolist()]
        for x in (split.seed_x[-1000:], split.x[:rows])
    )
    for engine in (None, neighbors.LazySearch(window_size=1000)):
        model = neighbors.KNNClassifier(engine=engine)
        for sample, label in zip(seed, split.seed_y[-1000:].tolist(), strict=True):
            model.learn_one(sample, label)
        right, start = [], time.perf_counter()
        for sample, label in zip(stream, split.y.tolist(), strict=False):
            right.append(model.predict_one(sample) == label)
            model.learn_one(sample, label)
        timings.append(Timing(rows / (time.perf_counter() - start), np.array(right)))
    return max(timings, key=lambda timing: timing.rate)


def river(folder: Path, sets: list[str]) -> None:
    drifting = "4cr, drifting, from 50 labels", in_order(folder, "4cr", 50)
    for title, split in (*splits(folder, ["satimage"], 10_000), drifting):
        report(title, *processing(split), "River k-NN", river_k_nn(split))


PARTS: dict[str, tuple[Callable[[Path, list[str]], None], str]] = {
    "process": (process, "process, seeded with 10,000 rows, beside the faster frozen k-NN"),
    "large": (large, "process, seeded with 100,000 rows"),
    "classify": (classify, "classify, beside the fastest FAISS IVF with a recall of 0.98"),
    "river": (river, "process, beside River's k-NN as it predicts and learns"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", default=SETS)
    args = parser.parse_args()
    for part, title in map(PARTS.__getitem__, args.only):
        print(f"\n{title}")
        part(args.data, args.sets)


if __name__ == "__main__":
    main()
