"""What `cercano features` finds in a file, as text and as JSON."""

import csv
import io
import json
import math
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cercano.base.classes import MAX_CLASSES
from cercano.evaluation.study import Ranking, Study, has_classes, rank, study
from cercano.fitting.named import takes_keep
from cercano.fitting.training import TrainingSet
from cercano.options import Options
from cercano_connectors.cli.console import listed, print_table, printable, say, say_columns
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.reading import read_table

RANKED_SHOWN = 25
TITLES = {
    "accuracy": "3-NN accuracy",
    "wilks_lambda": "Wilks' Λ",
    "cluster_accuracy": "cluster accuracy",
    "jaccard": "Jaccard",
    "silhouette": "silhouette",
}


@dataclass(frozen=True)
class Report:
    studies: dict[str, Study]  # by method, plain scaling first
    method: str  # the one asked for, or the best of several
    ranking: Ranking
    classes: list[str]
    layout: Layout

    @classmethod
    def of(cls, file: Path, layout: Layout, options: Options, methods: tuple[str, ...]) -> Self:
        training, classes = _read(file, layout, options)
        say_columns(training.columns)
        methods = methods or ("sfs" if has_classes(training) else "laplacian",)
        studies = {"scale": study(training, "scale")}
        for name in methods:
            keep = options.keep if takes_keep(name) or len(methods) == 1 else None
            studies[name] = study(training, name, keep)
        best = max(studies, key=lambda name: _merit(studies[name]))
        can_judge = has_classes(training) or studies["scale"].clustering
        method = best if len(methods) > 1 and can_judge else methods[0]
        return cls(studies, method, rank(studies["scale"], studies[method]), classes, layout)

    @property
    def chosen(self) -> Study:
        return self.studies[self.method]

    @property
    def is_selection(self) -> bool:
        return takes_keep(self.method) and not self.chosen.space.projection

    def settings(self) -> dict[str, Any]:
        """What gives a learner this space. A selection is fixed, by ignoring the other columns."""
        options, columns = self.chosen.training.options, self.chosen.training.columns
        settings: dict[str, Any] = {"space": self.chosen.space.name}
        ignore = list(self.layout.ignore)
        by_name = columns.named and not columns.vectors
        if self.is_selection and by_name and "+" not in self.method:
            settings["space"] = "scale"
            ignore += [name for name in columns.names if name not in self.chosen.selected]
        elif takes_keep(self.method):
            settings["keep"] = self.chosen.space.width
            if "ls-chnp" in self.method:
                settings["clusters"] = self.chosen.training.clusters
        for name in ("metric", "missing"):
            if getattr(options, name) != getattr(Options, name):
                settings[name] = getattr(options, name)
        return settings | ({"ignore": ignore} if ignore else {})

    def print_json(self) -> None:
        scores = self.ranking.scores
        result = {
            "method": self.method,
            "selected": self.chosen.selected,
            "left_out": dict(self.chosen.training.columns.left_out),
            "measure": self.ranking.measure,
            "ranking": {name: x if math.isfinite(x) else None for name, x in scores.items()},
            "before": figures(self.studies["scale"]),
            "after": figures(self.chosen),
            "methods": {
                name: {"selected": found.selected, **figures(found)}
                for name, found in self.studies.items()
            },
            "settings": self.settings(),
        }
        print(json.dumps(result, indent=2))

    def print_text(self) -> None:
        self._print_ranking()
        print()
        self._print_comparison()
        space, selected = self.chosen.space, self.chosen.selected
        outcome = f"gives {space.width} features"
        if self.is_selection:
            outcome = f"keeps {listed(selected)}"
        elif self.method == "auto":
            outcome = f"here means {space.name}"
        flags = [word for item in self.settings().items() for word in _flag(*item)]
        print()
        print(printable(f"Chosen: {self.method}, which {outcome}."))
        print("To apply it, give these to label, evaluate or run:")
        print(" ", printable(shlex.join(flags)))

    def _print_ranking(self) -> None:
        kept, marked = set(self.chosen.features), self.is_selection
        rows = [
            [name, f"{score:.4g}", *["yes" if name in kept else ""] * marked]
            for place, (name, score) in enumerate(self.ranking.scores.items())
            if place < RANKED_SHOWN or (marked and name in kept)
        ]
        print_table(["feature", self.ranking.measure, *["kept"] * marked], rows)
        if hidden := len(self.ranking.scores) - len(rows):
            print(f"and {hidden:,} more, which --json lists")

    def _print_comparison(self) -> None:
        table = {name: figures(found) for name, found in self.studies.items()}
        shown = [key for key in TITLES if any(row[key] is not None for row in table.values())]
        rows = [
            [
                name,
                str(row["features"]),
                *("" if row[x] is None else f"{row[x]:.3f}" for x in shown),
            ]
            for name, row in table.items()
        ]
        print_table(["method", "features", *(TITLES[key] for key in shown)], rows)
        if not shown:
            say("There are no classes to judge by; --clusters adds the silhouette.")


def figures(found: Study) -> dict[str, Any]:
    clustering = found.clustering or (None, None, None)
    values = (found.accuracy, found.wilks, *clustering)
    return {"features": found.space.width, **dict(zip(TITLES, values, strict=True))}


def _merit(found: Study) -> tuple[float, int]:
    """Accuracy where there are classes, and else the silhouette; then the fewer features."""
    silhouette = found.clustering.silhouette if found.clustering else 0
    score = (found.accuracy or 0) if has_classes(found.training) else silhouette
    return score, -found.space.width


def _read(file: Path, layout: Layout, options: Options) -> tuple[TrainingSet, list[str]]:
    """Rows without a label, in a table that has some, serve as a sample of the stream."""
    table = read_table(file, layout)
    columns = table.columns()
    raw = table.checked_raw(columns, allow_missing=True)
    named = table.has(table.label_name) or layout.label_column != Layout.label_column
    labels = table.labels() if named else np.full(len(raw), "")
    known = labels != "" if len(set(labels) - {""}) > 1 else np.ones(len(raw), bool)
    classes, codes = np.unique(labels[known], return_inverse=True)
    if "" in classes:
        classes, codes = classes[:0], np.zeros_like(codes)
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"{file} has more than {MAX_CLASSES:,} labels; see --label-column")
    sample = None if known.all() else raw[~known]
    return TrainingSet(raw[known], codes, columns, options, sample), classes.tolist()


def _flag(name: str, value: Any) -> tuple[str, str]:
    if isinstance(value, list):
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
        value = line.getvalue()
    return f"--{name}", str(value)
