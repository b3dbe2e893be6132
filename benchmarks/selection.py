"""Forward selection by leave-one-out accuracy, beside scikit-learn's SequentialFeatureSelector.

    python -m benchmarks.selection DATA_FOLDER [--keep N] [--draws N]

Both choose from 1,000 rows of 40 features; the peer wraps its k-NN, with 5 folds. Each choice is
then scored by that k-NN on rows that neither saw.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from cercano.sklearn import SubsetSelector

ROWS, FEATURES = 1000, 40


def tables(folder: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    found = {"generated": make_classification(5000, FEATURES, n_informative=8, random_state=0)}
    for name in ("texture", "optdigits", "spambase"):
        table = pd.read_csv(folder / f"{name}.csv.gz")
        found[name] = table.iloc[:, :FEATURES].to_numpy(float), table["label"].to_numpy()
    return found


def measure(selector, X: np.ndarray, y: np.ndarray, draw: int) -> tuple[float, float]:
    """Seconds to choose, and the accuracy of the choice on the other rows."""
    train, test = np.split(np.random.default_rng(draw).permutation(len(y)), [ROWS])
    start = time.perf_counter()
    selector.fit(X[train], y[train])
    seconds = time.perf_counter() - start
    chosen = selector.transform(X)
    model = KNeighborsClassifier().fit(chosen[train], y[train])
    return seconds, model.score(chosen[test], y[test])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=int, default=10)
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    selectors = (
        SubsetSelector("sfs", "loo", keep=args.keep),
        SequentialFeatureSelector(KNeighborsClassifier(), n_features_to_select=args.keep, cv=5),
    )
    SubsetSelector().fit(*make_classification(20, 4))  # loads the compiled kernels
    print(f"{args.keep} of {FEATURES} features: seconds, and accuracy on held-out rows")
    print(f"{'':10} {'cercano':>14} {'scikit-learn':>14}  ratio")
    for name, (X, y) in tables(args.data).items():
        ours, peer = (
            np.mean([measure(selector, scale(X), y, draw) for draw in range(args.draws)], axis=0)
            for selector in selectors
        )
        figures = (f"{seconds:7.2f} {accuracy:6.1%}" for seconds, accuracy in (ours, peer))
        print(f"{name:10}", *figures, f"{peer[0] / ours[0]:6.1f}", flush=True)


if __name__ == "__main__":
    main()
