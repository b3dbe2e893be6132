"""The report as one HTML page that loads nothing and runs no script."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from cercano.evaluation.comparison import Comparison
from cercano.evaluation.scores import confusion
from cercano_connectors.reports import charts, summary

MOST_CLASSES_CROSSED = 15


def render(comparison: Comparison, title: str, precision: float) -> str:
    learner, classes = comparison.learner, [str(label) for label in comparison.classes]
    counts = confusion(learner.truth, learner.guesses, len(classes))
    by_class = _crossed if len(classes) <= MOST_CLASSES_CROSSED else _listed
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    return Template(template).substitute(
        title=escape(title),
        learner=escape(learner.name),
        setting=escape(" ".join(summary.setting(comparison))),
        verdict=escape(" ".join(summary.verdict(comparison, precision))),
        scores=_table(summary.HEADER, map(_row, summary.score_rows(comparison))),
        drift_events=f"{comparison.run.drift_events.sum():,}",
        over_time=charts.over_time(comparison),
        tradeoff=charts.tradeoff(comparison, precision),
        calibration=charts.calibration(comparison),
        confusion=by_class(classes, counts),
    )


def _crossed(classes: list[str], counts: np.ndarray) -> str:
    """True classes down and given labels across, shaded by each count's share of its row."""
    rows = []
    for code, (name, row) in enumerate(zip(classes, counts, strict=True)):
        cells = "".join(
            f'<td class="{"right" if given == code else "wrong"}" '
            f'style="--share:{count / max(row.sum(), 1):.2f}">{count:,}</td>'
            for given, count in enumerate(row)
        )
        rows.append(_row([name, *_recall_and_precision(counts, code)], cells))
    return _table(["true \\ given", *classes, "recall", "precision"], rows)


def _listed(classes: list[str], counts: np.ndarray) -> str:
    """For too many classes to cross: each with the label that it most often gets by mistake."""
    mistakes = counts - np.diag(counts.diagonal())
    rows = []
    for code in np.argsort(-mistakes.sum(axis=1), kind="stable"):
        rival = mistakes[code].argmax()
        taken_for = f"{classes[rival]} ({mistakes[code, rival]:,})" if mistakes[code].any() else "-"
        figures = f"{counts[code].sum():,}", *_recall_and_precision(counts, code)
        rows.append(_row([classes[code], *figures, taken_for]))
    return _table(["class", "rows", "recall", "precision", "most often taken for"], rows)


def _recall_and_precision(counts: np.ndarray, code: int) -> list[str]:
    totals = counts[code].sum(), counts[:, code].sum()
    return [summary.percent(counts[code, code] / total if total else None) for total in totals]


def _row(texts: Sequence[str], after_name: str = "") -> str:
    cells = "".join(f"<td>{escape(text)}</td>" for text in texts[1:])
    return f'<tr><th scope="row">{escape(texts[0])}</th>{after_name}{cells}</tr>'


def _table(header: Sequence[str], rows: Iterable[str]) -> str:
    titles = "".join(f"<th>{escape(title)}</th>" for title in header)
    return f"<table><thead><tr>{titles}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
