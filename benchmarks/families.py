"""The families of tables and streams on which the default learner is scored.

The defaults were chosen on all but those whose names start with "apart".
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from river.datasets import Phishing, synth

from benchmarks.data import Split, few_labels, in_order, keel_tables, shuffled
from cercano.evaluation.streams import Feedback

SYNTHETIC = ["1cdt", "2cdt", "1cht", "2cht", "4cr", "4cre-v1", "4cre-v2", "5cvt", "1csurr"]
SYNTHETIC += ["4ce1cf", "ug-2c-2d", "mg-2c-2d", "fg-2c-2d", "gears-2c-2d"]
REAL = {"keystroke": 150, "gas-drift": 445, "noaa-weather": 365, "elec2": 336, "outdoor": 400}
TABLES = ["phoneme", "satimage", "texture", "penbased", "optdigits", "segment", "banana"]
TABLES += ["twonorm", "wisconsin", "pima", "spambase"]
TUNED_ON = {
    *TABLES,
    "australian",
    "bupa",
    "chess",
    "contraceptive",
    "german",
    "heart",
    "ionosphere",
}
TUNED_ON |= {"letter", "magic", "mushroom", "ring", "sonar", "splice", "vehicle", "vowel", "wdbc"}
NO_LABELS = Feedback()


class Trial(NamedTuple):
    name: str
    split: Split
    feedback: Feedback = NO_LABELS
    scored: slice = slice(None)
    by_class: bool = False


def first(split: Split, rows: int) -> Split:
    return split._replace(x=split.x[:rows], y=split.y[:rows])


def lengthened(split: Split, rows: int, rarity: float = 1) -> Split:
    """Drawn anew with jitter, every class but the seed's first being `rarity` times as rare."""
    rng, odds = np.random.default_rng(1), np.where(split.y == split.seed_y[0], 1, 1 / rarity)
    drawn = rng.choice(len(odds), rows, p=odds / odds.sum())
    jitter = rng.normal(0, 0.05 * split.x.std(axis=0), (rows, split.x.shape[1]))
    return split._replace(x=split.x[drawn] + jitter, y=split.y[drawn])


def creeping(split: Split) -> Split:
    """Every column moves, by about three of its deviations in all."""
    way = np.random.default_rng(2).normal(0, 3 * split.x.std(axis=0))
    return split._replace(x=split.x + np.outer(np.linspace(0, 1, len(split.y)), way))


def sorted_in_blocks(split: Split, rows: int) -> Split:
    order = np.argsort(np.arange(len(split.y)) // rows * (split.y.max() + 1) + split.y, stable=True)
    return split._replace(x=split.x[order], y=split.y[order])


def renamed_halfway(split: Split) -> Split:
    later = np.arange(len(split.y)) >= len(split.y) // 2
    return split._replace(y=(split.y + later) % (split.y.max() + 1))


def tables(tuned_on: bool, many: bool) -> Iterator[Trial]:
    """From ten labels a class, in three draws; or from half the rows, up to 1,000."""
    for name, x, y in keel_tables():
        if (name in TUNED_ON) != tuned_on:
            continue
        if many:
            seed, rest = np.split(
                np.random.default_rng(10).permutation(len(y)), [min(1000, len(y) // 2)]
            )
            yield Trial(name, first(Split(x[seed], y[seed], x[rest], y[rest], "euclidean"), 2500))
        else:
            yield from (
                Trial(name, first(shuffled(x, y, "euclidean", 10, draw), 2500))
                for draw in (10, 11, 12)
            )


def river_streams(feedback: Feedback) -> Iterator[Trial]:
    """10,000 rows of River's generators, and its phishing pages. The first 100 are the seed."""
    sources = {
        "hyperplane": synth.Hyperplane(seed=1, mag_change=0.002),
        "random RBF": synth.RandomRBFDrift(
            1, 1, n_classes=4, n_centroids=12, change_speed=1e-4, n_drift_centroids=12
        ),
        "Agrawal": synth.Agrawal(classification_function=2, seed=1),
        "LED": synth.LED(seed=1, noise_percentage=0.1, irrelevant_features=True),
        "sine": synth.Sine(seed=1, has_noise=True),
        "waveform": synth.Waveform(seed=1),
        "phishing": Phishing(),
    }
    for name, source in sources.items():
        samples, labels = zip(*source.take(10_000), strict=True)
        x, y = np.array([list(sample.values()) for sample in samples], float), np.array(labels, int)
        yield Trial(name, Split(x[:100], y[:100], x[100:], y[100:], "euclidean"), feedback)


def families(folder: Path) -> dict[str, Iterator[Trial]]:
    def stream(name: str) -> Split:
        return in_order(folder, name, REAL.get(name, 50))

    def table(name: str, rows: int, rarity: float = 1) -> Split:
        return lengthened(few_labels(folder, name, 10), rows, rarity)

    uneven = ("satimage", "penbased", "twonorm")
    late = ("2cdt", "5cvt", "4cre-v1", "ug-2c-2d")
    soaked, intents = ("phoneme", "satimage", "texture", "pima"), "banking77-minilm"
    return {
        "few": tables(tuned_on=True, many=False),
        "many": tables(tuned_on=True, many=True),
        "embeddings": (Trial(intents, few_labels(folder, intents, 5, draw)) for draw in range(2)),
        "drift": (Trial(x, stream(x)) for x in SYNTHETIC),
        "creep": (
            Trial(x, creeping(table(x, 50_000))) for x in ("satimage", "segment", "spambase")
        ),
        "real": (Trial(x, first(stream(x), 20_000)) for x in REAL),
        "taught": (Trial(x, first(stream(x), 20_000), Feedback(0.05)) for x in REAL),
        "soak": (Trial(x, table(x, 300_000), scored=slice(-20_000, None)) for x in soaked),
        "rare": (Trial(x, table(x, 40_000, rarity=100), by_class=True) for x in uneven),
        "runs": (Trial(x, sorted_in_blocks(table(x, 40_000), 10_000)) for x in uneven),
        "bursts": (Trial(x, sorted_in_blocks(stream(x), 400)) for x in ("4cr", "ug-2c-2d")),
        "late": (Trial(x, first(stream(x), 40_000), Feedback(0.01, delay=5000)) for x in late),
        "swap": (
            Trial(x, renamed_halfway(table(x, 60_000)), Feedback(0.01), slice(-20_000, None))
            for x in ("satimage", "twonorm")
        ),
        "apart-few": tables(tuned_on=False, many=False),
        "apart-many": tables(tuned_on=False, many=True),
        "apart-blind": river_streams(NO_LABELS),
        "apart-taught": river_streams(Feedback(0.05)),
    }
