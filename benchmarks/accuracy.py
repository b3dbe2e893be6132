"""The default learner beside what a user would train instead, and what its confidence is worth.

    python -m benchmarks.accuracy DATA_FOLDER [FAMILY ... | reviews]

Each row is scored by the label that it got before it was learned. docs/learning.md has the figures.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from benchmarks.data import Split, few_labels
from benchmarks.families import TABLES, Trial, families
from cercano.evaluation.rivals import run_rivals
from cercano.evaluation.streams import run_stream
from cercano.result import CONFIDENT
from cercano.review import ReviewPicker

FROZEN_ROWS = 10_000  # a frozen rival's answers do not depend on each other, so a sample serves


def accuracy(trial: Trial, truth: np.ndarray, labels: np.ndarray) -> float:
    return 100 * (balanced_accuracy_score if trial.by_class else accuracy_score)(truth, labels)


def learner_scores(trial: Trial) -> dict[str, float]:
    split, rows = trial.split, trial.scored
    run = run_stream(split.learner(), split.x, split.y, trial.feedback)
    right, confident = (run.labels == split.y)[rows], run.status_codes[rows] == CONFIDENT
    gaps = pd.Series(run.confidence[rows] - right).groupby((run.confidence[rows] // 0.1).clip(0, 9))
    return {
        "Cercano": accuracy(trial, split.y[rows], run.labels[rows]),
        "confident": 100 * confident.mean(),
        "confident and right": 100 * (confident & right).mean(),
        "calibration error": 100 * gaps.sum().abs().sum() / len(right),
    }


def rival_scores(trial: Trial) -> dict[str, float]:
    (seed_x, seed_y, x, y, metric), rows = trial.split, trial.scored
    if not trial.feedback.rate:
        sample = np.random.default_rng(0).permutation(np.arange(len(y))[rows])[:FROZEN_ROWS]
        x, y, rows = x[sample], y[sample], slice(None)
    answers = run_rivals(seed_x, seed_y, x, y, trial.feedback, metric=metric)
    return {name: accuracy(trial, y[rows], labels[rows]) for name, labels in answers.items()}


def compare(title: str, trials: list[Trial]) -> None:
    """The best rival is the one with the best mean over the family."""
    names = [trial.name for trial in trials]
    rivals, table = (
        pd.DataFrame(map(scores, trials)).groupby(names, sort=False).mean()
        for scores in (rival_scores, learner_scores)
    )
    best = rivals.dropna(axis=1).mean().idxmax()
    table.insert(0, best, rivals[best])
    table.loc["mean"] = table.mean()
    table["of those right"] = 100 * table.pop("confident and right") / table["confident"]
    print(f"\n{title}\n{table.round(1).to_string()}", flush=True)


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
        accuracies[title] = 100 * right / len(split.y)
    return accuracies


def main(folder: str, *chosen: str) -> None:
    for title, trials in families(Path(folder)).items():
        if title in chosen or not chosen:
            compare(title, list(trials))
    if "reviews" in chosen or not chosen:
        table = pd.DataFrame((reviews(few_labels(Path(folder), x, 10)) for x in TABLES), TABLES)
        table.loc["mean"] = table.mean()
        print(f"\nreviews\n{table.round(1).to_string()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
