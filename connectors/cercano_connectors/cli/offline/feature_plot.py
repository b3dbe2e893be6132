"""The picture that `cercano features --plot` draws."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cercano.evaluation.study import picture
from cercano_connectors.cli.console import printable
from cercano_connectors.cli.offline.feature_report import RANKED_SHOWN, TITLES, Report, figures
from cercano_connectors.tables.writing import open_output

_CHOSEN, _OTHER = "#1f6fb2", "#b8c0c8"
_MOST_IN_LEGEND = 10
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def draw(report: Report, path: Path) -> None:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(14, 5), layout="constrained")
        ranking, rows, methods = figure.subplots(1, 3)
        _draw_ranking(ranking, report)
        _draw_rows(rows, report)
        _draw_methods(methods, report)
        with open_output(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)


def _draw_ranking(axes: Axes, report: Report) -> None:
    scores = dict(list(report.ranking.scores.items())[:RANKED_SHOWN])
    chosen = report.chosen.features if report.is_selection else list(scores)
    _draw_bars(axes, scores, chosen)
    title = "Features, the best first" + "; those kept in blue" * report.is_selection
    axes.set(title=title, xlabel=report.ranking.measure)


def _draw_rows(axes: Axes, report: Report) -> None:
    points, groups = picture(report.chosen)
    x, y = points.T
    dots = [
        axes.scatter(x[groups == g], y[groups == g], s=10, alpha=0.7) for g in np.unique(groups)
    ]
    if report.classes and len(dots) <= _MOST_IN_LEGEND:
        axes.legend(dots, [_short(report.classes[group]) for group in np.unique(groups)])
    axes.set(title=f"Rows after {report.method}", xlabel="first principal axis", ylabel="second")


def _draw_methods(axes: Axes, report: Report) -> None:
    table = {name: figures(found) for name, found in report.studies.items()}
    keys = ("accuracy", "silhouette", "features")
    key = next(key for key in keys if table["scale"][key] is not None)
    _draw_bars(axes, {name: row[key] or 0 for name, row in table.items()}, [report.method])
    axes.set(title="Methods", xlabel=TITLES.get(key, key))


def _draw_bars(axes: Axes, values: dict[str, float], chosen: list[str]) -> None:
    lengths = np.nan_to_num(list(values.values()), posinf=0)
    colours = [_CHOSEN if name in chosen else _OTHER for name in values]
    bars = axes.barh(range(len(values)), lengths, color=colours)
    axes.bar_label(bars, [f"{value:.4g}" for value in values.values()], padding=3, fontsize=8)
    axes.set_yticks(range(len(values)), map(_short, values))
    axes.set_ylim(max(len(values), 8) - 0.5, -0.5)
    axes.margins(x=0.12)


def _short(name: str) -> str:
    return printable(name if len(name) <= 30 else f"{name[:29]}…")
