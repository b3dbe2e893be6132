"""The report's charts, as SVG."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from cercano.evaluation import scores
from cercano.evaluation.comparison import (
    ALL_KNOWN,
    BEST_RIVAL,
    FROZEN,
    LAST_LABEL,
    MAJORITY,
    SUPERVISED_CURVE,
    Comparison,
)

BLUE, ORANGE, GREY = "#0b62a4", "#d9730d", "#6b7280"
SCHEME_COLOURS = (BLUE, ORANGE, "#8e44ad", "#c0392b", "#17a2b8", "#a67c00", "#d6569f", "#111111")
BASELINE_LINES = {
    BEST_RIVAL: ("#111111", "-."),
    FROZEN: (GREY, "-"),
    ALL_KNOWN: ("#1b8a5a", "--"),
    SUPERVISED_CURVE: (GREY, ":"),
}
MOST_WINDOWS, LEAST_WINDOW_ROWS = 60, 200


def over_time(comparison: Comparison) -> str:
    figure = Figure(figsize=(9, 5.4), layout="constrained")
    accuracy, size = figure.subplots(2, sharex=True, height_ratios=(2.4, 1))
    total = len(comparison.split.stream)
    windows = np.array_split(np.arange(total), np.clip(total // LEAST_WINDOW_ROWS, 4, MOST_WINDOWS))
    windows = [rows for rows in windows if len(rows)]
    shown = [entry for entry in comparison.entries if entry.name not in (MAJORITY, LAST_LABEL)]
    for place, entry in enumerate(shown):
        own = SCHEME_COLOURS[place % len(SCHEME_COLOURS)], "-"
        colour, dashes = BASELINE_LINES.get(entry.name, own)
        style = {"color": colour, "linestyle": dashes, "zorder": 99 - place}
        means = [entry.right[rows].mean() for rows in windows]
        accuracy.plot([rows.mean() for rows in windows], means, label=entry.name, **style)
        if entry.run and entry.name != ALL_KNOWN:
            size.plot(entry.run.checkpoints, entry.run.sizes, **style)
    if len(drifts := comparison.run.checkpoints[comparison.run.drift_events > 0]):
        along_the_foot = accuracy.get_xaxis_transform()
        marks = {"color": "#c0392b", "transform": along_the_foot, "label": "drift event"}
        accuracy.plot(drifts, np.full(len(drifts), 0.025), "|", markersize=9, **marks)
    accuracy.set(ylabel="accuracy")
    accuracy.margins(y=0.1)
    accuracy.set_ylim(top=min(accuracy.get_ylim()[1], 1.005))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    size.set(xlabel="rows of the stream", ylabel="prototypes", xlim=(0, total), ylim=(0, None))
    size.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return _svg(figure)


def tradeoff(comparison: Comparison, precision: float) -> str:
    axes, curve = _shares("coverage", "accuracy of the accepted answers"), comparison.tradeoff
    axes.plot(curve.coverage, curve.accuracy, color=BLUE, marker=".", markersize=3)
    axes.axhline(precision, color=GREY, linestyle=":")
    if reached := curve.reaching(precision):
        threshold, coverage = reached
        found = curve.accuracy[curve.thresholds == threshold]
        axes.plot(coverage, found, "o", color=ORANGE)
        axes.set_title(f"threshold {threshold:g}", loc="right", color=ORANGE, fontsize="medium")
    axes.set_xlim(0, 1.02)
    return _svg(axes.figure)


def calibration(comparison: Comparison) -> str:
    axes = _shares("confidence", "accuracy")
    claimed, found = scores.calibration(comparison.run.confidence, comparison.learner.right)
    ends = [min(claimed.min(), found.min(), 0.9), 1]
    axes.plot(ends, ends, color=GREY, linestyle=":")
    axes.plot(claimed, found, "o-", color=BLUE)
    return _svg(axes.figure)


def _shares(across: str, up: str) -> Axes:
    axes = Figure(figsize=(4.4, 3.3), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return axes


def _svg(figure: Any) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e5e7eb")
    text = io.StringIO()
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cercano"}):
        figure.savefig(text, format="svg", metadata=no_metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]
