"""What the default feature space adds, on tables as they are and with columns of noise.

    python -m benchmarks.spaces DATA_FOLDER [--draws N]

Ten rows of each class are the seed, and the others the stream. The figures are accuracies in %.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cercano import Learner

SETS = "phoneme satimage texture penbased optdigits segment banana twonorm wisconsin pima spambase"
SEED_ROWS = 10
CONTENDERS = ("frozen 3-NN", "scale", "auto")


def accuracies(X: np.ndarray, y: np.ndarray, seed: np.ndarray) -> list[float]:
    frozen = make_pipeline(StandardScaler(), KNeighborsClassifier(3, weights="distance"))
    answers = [frozen.fit(X[seed], y[seed]).predict(X[~seed])]
    for space in CONTENDERS[1:]:
        answers.append(Learner.from_seed(X[seed], y[seed], space=space).process(X[~seed]).labels)
    return [100 * np.mean(labels == y[~seed]) for labels in answers]


def clean_and_noisy(table: pd.DataFrame, draw: int) -> list[float]:
    rng = np.random.default_rng(draw)
    table = table.iloc[rng.permutation(len(table))]
    seed = table.groupby("label").cumcount().to_numpy() < SEED_ROWS
    X, y = table.drop(columns="label").to_numpy(float), table["label"].to_numpy()
    return accuracies(X, y, seed) + accuracies(np.hstack([X, rng.normal(size=X.shape)]), y, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    results = pd.DataFrame(columns=pd.MultiIndex.from_product([("clean", "noisy"), CONTENDERS]))
    for name in SETS.split():
        table = pd.read_csv(args.data / f"{name}.csv.gz")
        results.loc[name] = np.mean([clean_and_noisy(table, d) for d in range(args.draws)], axis=0)
    results.loc["mean"] = mean = results.mean()
    print(results.round(1).to_string())
    clean, noisy = mean["clean", "frozen 3-NN"], mean["noisy", "frozen 3-NN"]
    won_back = (mean["noisy", "auto"] - noisy) / (clean - noisy)
    print(
        f"Noise costs frozen 3-NN {clean - noisy:.1f} points; the default wins back {won_back:.0%}."
    )


if __name__ == "__main__":
    main()
