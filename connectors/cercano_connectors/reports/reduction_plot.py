"""Accuracy against reduction, one mark a method."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cercano.evaluation.reducers import Trial
from cercano_connectors.tables.writing import open_output

# Seven shapes against Matplotlib's ten colours tell seventy methods apart.
MARKERS = "os^DvP*"


def plot_trials(trials: Mapping[str, Trial], path: Path) -> None:
    """The first trial is the one to beat. A bar is one standard deviation among the folds."""
    figure = Figure(figsize=(8, max(4.5, 0.25 * len(trials))), layout="constrained")
    axes = figure.subplots()
    for (name, trial), marker in zip(trials.items(), cycle(MARKERS)):
        point = trial.reduction.mean(), trial.accuracy.mean()
        axes.errorbar(*point, trial.accuracy.std(ddof=1), fmt=marker, elinewidth=0.8, label=name)
    axes.axhline(next(iter(trials.values())).accuracy.mean(), color="grey", linestyle=":")
    axes.set(xlabel="rows removed", ylabel="accuracy of 1-NN on what is kept", xlim=(-0.03, 1.03))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    with open_output(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
