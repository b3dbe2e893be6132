"""What a feature space does to a table: what it keeps, and how well the result classifies."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from cercano.extraction import linear
from cercano.fitting.methods import standardised
from cercano.fitting.named import fit_named
from cercano.fitting.training import TrainingSet
from cercano.fitting.validation import splits
from cercano.selection import laplacian
from cercano.selection.clusters import Quality, cluster, quality
from cercano.selection.criteria import MOST_IN_A_MATRIX, wilks_lambda
from cercano.space.scatter import Scatter, principal_axes
from cercano.space.space import Space
from cercano.support.arrays import Floats, Indices

_FOLDS = 5
_VALIDATED_ROWS = 5000
_DRAWN_ROWS = 2000


@dataclass(frozen=True)
class Ranking:
    measure: str
    scores: dict[str, float]  # by feature, the best first


@dataclass(frozen=True)
class Study:
    """A space that was fitted to a table. Figures that need classes are None without them."""

    space: Space
    training: TrainingSet
    clustering: Quality | None  # None also where the number of clusters is unknown
    wilks: float | None
    accuracy: float | None  # of 3-NN, on rows that the space was fitted without

    @property
    def selected(self) -> list[str]:
        """The columns that the space reads."""
        names = self.training.columns.names
        return [names[source] for source in np.unique(self.space.features.source)]

    @property
    def features(self) -> list[str]:
        return self.space.features.names(self.training.columns)


def study(training: TrainingSet, space_name: str, keep: int | None = None) -> Study:
    """A table without labels is given as one class."""
    training = replace(training, options=replace(training.options, space=space_name, keep=keep))
    space, labelled = fit_named(training), has_classes(training)
    vectors, clustering = space.transform(training.raw).astype(float), None
    if 2 <= (clusters := training.clusters) < len(vectors):
        codes = training.codes if labelled else None
        clustering = quality(vectors, clusters, codes, training.options.random_state)
    if not labelled:
        return Study(space, training, clustering, None, None)
    # With too few rows for its width, any space has a Λ of 0.
    telling = space.width <= min(len(vectors) - training.codes.max() - 1, MOST_IN_A_MATRIX)
    wilks = wilks_lambda(vectors, training.codes) if telling else None
    return Study(space, training, clustering, wilks, _held_out_accuracy(training))


def has_classes(training: TrainingSet) -> bool:
    return bool(np.ptp(training.codes))


def rank(plain: Study, chosen: Study) -> Ranking:
    """The features by the measure that suits the chosen method."""
    training, projection = plain.training, chosen.space.projection
    method = chosen.space.name.rpartition("+")[2]
    if projection and projection.lift is None:
        shares = linear.relevance(training.all_values(chosen.space), projection.matrix)
        names = chosen.features
        if method.startswith("dpca:"):
            places = linear.window_places(names, int(method.removeprefix("dpca:")))
            names = [f"{names[frames[0]]} to {names[frames[-1]]}" for frames in places.T]
            shares = shares[places].sum(axis=0)
        return _ranking("relevance", names, shares, np.argsort(-shares, kind="stable"))
    if method in laplacian.METHODS or not has_classes(training):
        scores = laplacian.laplacian_scores(standardised(training.all_values(plain.space)))
        return _ranking("Laplacian score", plain.features, scores, scores.argsort(kind="stable"))
    scores = Scatter.of(training.labelled_values(plain.space), training.codes).anova_f()
    return _ranking("ANOVA F", plain.features, scores, np.argsort(-scores, kind="stable"))


def picture(found: Study) -> tuple[Floats, Indices]:
    """Some rows on the space's two principal axes, each with its class, or else its cluster."""
    training = found.training.sample(_DRAWN_ROWS)
    vectors, groups = found.space.transform(training.raw).astype(float), training.codes
    if found.clustering and not has_classes(found.training):
        groups = cluster(vectors, training.clusters, training.options.random_state)
    vectors -= vectors.mean(axis=0)
    points = vectors @ principal_axes(vectors)[1][:, :2]
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])]), groups


def _ranking(measure: str, names: list[str], scores: Floats, order: Indices) -> Ranking:
    return Ranking(measure, {names[place]: float(scores[place]) for place in order})


def _held_out_accuracy(training: TrainingSet) -> float | None:
    hits = []
    for rest, held in splits(training.sample(_VALIDATED_ROWS), _FOLDS):
        try:
            space = fit_named(rest)
        except ValueError:  # the method needs all the rows that the table has
            return None
        model = KNeighborsClassifier(min(3, len(rest.raw)), weights="distance")
        model.fit(space.transform(rest.raw), rest.codes)
        hits.append(model.predict(space.transform(held.raw)) == held.codes)
    return float(np.concatenate(hits).mean()) if hits else None
