"""The default learner beside frozen 3-NN, on families of streams, and what its statuses are worth.

    python -m benchmarks.accuracy DATA_FOLDER [FAMILY ...]

Each row is scored by the label that it got before it was learned. docs/learning.md has the figures.
"""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from benchmarks.data import Split, few_labels, in_order, keel_tables, shuffled
from benchmarks.peers import scikit_learn
from cercano.evaluation.streams import Feedback, run_stream
from cercano.review import ReviewPicker

SYNTHETIC = ["1cdt", "2cdt", "1cht", "2cht", "4cr", "4cre-v1", "4cre-v2", "5cvt", "1csurr"]
SYNTHETIC += ["4ce1cf", "ug-2c-2d", "mg-2c-2d", "fg-2c-2d", "gears-2c-2d"]
REAL = {"keystroke": 150, "gas-drift": 445, "noaa-weather": 365, "elec2": 336}  # seed rows
TABLES = ["phoneme", "satimage", "texture", "penbased", "optdigits", "segment", "banana"]
TABLES += ["twonorm", "wisconsin", "pima", "spambase"]
NO_LABELS = Feedback()


class Trial(NamedTuple):
    name: str
    split: Split
    feedback: Feedback = NO_LABELS
    scored: slice = slice(None)
    by_class: bool = False


def lengthened(split: Split, rows: int, rarity: float = 1) -> Split:
    """Drawn anew with jitter, every class but the seed's first being `rarity` times as rare."""
    rng, odds = np.random.default_rng(1), np.where(split.y == split.seed_y[0], 1, 1 / rarity)
    drawn = rng.choice(len(odds), rows, p=odds / odds.sum())
    jitter = rng.normal(0, 0.05 * split.x.std(axis=0), (rows, split.x.shape[1]))
    return split._replace(x=split.x[drawn] + jitter, y=split.y[drawn])


def sorted_in_blocks(split: Split, rows: int) -> Split:
    order = np.argsort(np.arange(len(split.y)) // rows * (split.y.max() + 1) + split.y, stable=True)
    return split._replace(x=split.x[order], y=split.y[order])


def renamed_halfway(split: Split) -> Split:
    later = np.arange(len(split.y)) >= len(split.y) // 2
    return split._replace(y=(split.y + later) % (split.y.max() + 1))


def families(folder: Path) -> dict[str, Iterator[Trial]]:
    def stream(name: str) -> Split:
        return in_order(folder, name, REAL.get(name, 50))

    def table(name: str, rows: int, rarity: float = 1) -> Split:
        return lengthened(few_labels(folder, name, 10), rows, rarity)

    uneven = ("satimage", "penbased", "twonorm")
    sparse = ("2cdt", "5cvt", "1csurr", "keystroke", "noaa-weather", "elec2")
    late = ("2cdt", "5cvt", "4cre-v1", "ug-2c-2d")
    soaked, intents = ("phoneme", "satimage", "texture", "pima"), "banking77-minilm"
    return {
        "drift": (Trial(x, stream(x)) for x in SYNTHETIC),
        "real": (Trial(x, stream(x)) for x in REAL),
        "steady": (Trial(x, few_labels(folder, x, 10, draw)) for x in TABLES for draw in range(3)),
        "keel": (
            Trial(name, shuffled(x, y, "euclidean", 10, draw))
            for name, x, y in keel_tables()
            for draw in range(10, 16)
        ),
        "embeddings": (Trial(intents, few_labels(folder, intents, 5, draw)) for draw in range(2)),
        "soak": (Trial(x, table(x, 300_000), scored=slice(-20_000, None)) for x in soaked),
        "rare": (Trial(x, table(x, 40_000, rarity=100), by_class=True) for x in uneven),
        "runs": (Trial(x, sorted_in_blocks(table(x, 40_000), 10_000)) for x in uneven),
        "bursts": (Trial(x, sorted_in_blocks(stream(x), 400)) for x in ("4cr", "ug-2c-2d")),
        "sparse": (Trial(x, stream(x), Feedback(0.01)) for x in sparse),
        "late": (Trial(x, stream(x), Feedback(0.01, delay=5000)) for x in late),
        "swap": (
            Trial(x, renamed_halfway(table(x, 60_000)), Feedback(0.01), slice(-20_000, None))
            for x in ("satimage", "twonorm")
        ),
    }


def scores(trial: Trial) -> dict[str, str | float]:
    split, rows = trial.split, trial.scored
    answers = {
        "frozen": scikit_learn(split, k=3)(split.x),
        "learner": run_stream(split.learner(), split.x, split.y, trial.feedback).labels,
    }
    score = balanced_accuracy_score if trial.by_class else lambda a, b: np.mean(a == b)
    return {"set": trial.name} | {
        who: 100 * score(split.y[rows], labels[rows]) for who, labels in answers.items()
    }


def statuses(split: Split) -> dict[str, float]:
    """Calibration, and how often each class in turn is caught when the seed leaves it out."""
    result = split.learner().process(split.x)
    wrong, confident = result.labels != split.y, result.status == "confident"
    bins = pd.DataFrame({"gap": result.confidence - ~wrong}).groupby(result.confidence // 0.1)
    caught = []
    for code in np.unique(split.y) if split.y.max() > 1 else ():
        kept = split.seed_y != code
        partial = split._replace(seed_x=split.seed_x[kept], seed_y=split.seed_y[kept])
        caught.append(partial.learner().process(split.x).status[split.y == code])
    return {
        "error": wrong.mean(),
        "confident": confident.mean(),
        "their error": wrong[confident].mean(),
        "calibration error": bins.sum().abs().sum().item() / len(wrong),
        "novel": np.mean(result.status == "novel"),
        "left out: novel": np.mean([np.mean(x == "novel") for x in caught] or np.nan),
        "or uncertain": np.mean([np.mean(x != "confident") for x in caught] or np.nan),
    }


def reviews(split: Split) -> dict[str, float]:
    """Accuracy when the true labels of 2% of the rows come back, every 100 rows."""
    accuracies = {}
    for title, random_share in (("at random", 1.0), ("as picked", 0.2)):
        learner, picker, right = split.learner(), ReviewPicker(0.02, random_share), 0
        for rows in np.array_split(np.arange(len(split.y)), len(split.y) // 100):
            result = learner.process(split.x[rows])
            right += np.sum(result.labels == split.y[rows])
            picked = rows[picker.pick(result).rows]
            learner.teach(split.x[picked], split.y[picked])
        accuracies[title] = right / len(split.y)
    return accuracies


def show(title: str, table: pd.DataFrame) -> None:
    table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.round(1).to_string(index_names=False)}", flush=True)


def main(folder: str, *chosen: str) -> None:
    for title, trials in families(Path(folder)).items():
        if title in chosen or not chosen:
            table = pd.DataFrame(map(scores, trials)).groupby("set", sort=False).mean()
            show(title, table.assign(gain=table["learner"] - table["frozen"]))
    for title, study in (("statuses", statuses), ("reviews", reviews)):
        if title in chosen or not chosen:
            sets = families(Path(folder))
            trials = chain(sets["steady"], sets["embeddings"] if study is reviews else ())
            rows = ({"set": trial.name} | study(trial.split) for trial in trials)
            show(title, 100 * pd.DataFrame(rows).groupby("set", sort=False).mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
