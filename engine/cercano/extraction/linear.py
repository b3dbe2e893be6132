"""Linear extraction. Each method gives a matrix of features by components.

Offsets are left out, since no distance depends on them.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, FactorAnalysis, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning

from cercano.support.arrays import Floats, Indices

KEPT_VARIANCE = 0.95  # sets the number of components when none is asked for


def pca(values: Floats, keep: int | None, seed: int = 0) -> Floats:
    """For Euclidean distances this is classical scaling too."""
    return _principal(values, keep)[0]


def probabilistic_pca(values: Floats, keep: int | None, seed: int = 0) -> Floats:
    """The posterior mean of Tipping and Bishop's latent variables."""
    axes, variances, noise = _principal(values, keep)
    return axes * np.sqrt(np.maximum(variances - noise, 0)) / variances


def factor_analysis(values: Floats, keep: int | None, seed: int = 0) -> Floats:
    count = len(_principal(values, keep)[1])
    return _matrix_of(FactorAnalysis(count, random_state=seed), values)


def ica(values: Floats, keep: int | None, seed: int = 0) -> Floats:
    axes = pca(values, keep)  # so that collinear features leave nothing singular to whiten
    return axes @ _matrix_of(FastICA(random_state=seed), values @ axes)


def lda(values: Floats, codes: Indices, keep: int | None) -> Floats:
    """Fisher's discriminants, with each class's covariance shrunk by Ledoit and Wolf's rule."""
    most = min(len(np.unique(codes)) - 1, values.shape[1])
    if not most:
        raise ValueError("lda needs labels of two classes or more")
    if keep and keep > most:
        raise ValueError(f"keep is {keep}, but with these classes lda gives {most} at most")
    # The automatic shrinkage is 0 for classes of one or two rows, whose covariance is singular.
    few = np.median(np.bincount(codes)[codes]) < 3
    model = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.5 if few else "auto")
    try:
        return _matrix_of(model, values, codes)[:, : keep or most]
    except np.linalg.LinAlgError as error:
        raise ValueError("lda needs features that vary within the classes") from error


def relevance(values: Floats, matrix: Floats) -> Floats:
    """Each feature's Σ λ|v| over the components, as a share: λ is the variance along v."""
    lengths = np.linalg.norm(matrix, axis=0)
    axes = matrix[:, lengths > 0] / lengths[lengths > 0]  # factor analysis may leave some empty
    loads = np.abs(axes) @ (values @ axes).var(axis=0)
    return loads / (loads.sum() or 1)


def window_places(names: Sequence[str], frames: int) -> Indices:
    """Where a flattened window holds each feature of each frame, as (frames, features).

    Names that differ only in one number are one feature's frames. Where the names do not tell,
    the window is taken to run frame after frame.

    >>> window_places(["temp_0", "temp_1", "rpm_0", "rpm_1"], frames=2).tolist()
    [[0, 2], [1, 3]]
    """
    if frames < 1 or len(names) % frames:
        raise ValueError(f"{len(names)} feature(s) do not divide into {frames} frames")
    for frame_number in (r"^(\D*)\d+", r"\d+(\D*)$"):
        places: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            places.setdefault(re.sub(frame_number, r"\1", name), []).append(place)
        if all(len(own) == frames for own in places.values()):
            return np.array(list(places.values())).T
    return np.arange(len(names)).reshape(frames, -1)


def _principal(values: Floats, keep: int | None) -> tuple[Floats, Floats, float]:
    """The leading axes as columns, their variances, and the mean variance of all other axes."""
    if not np.ptp(values, axis=0).any():
        raise ValueError("no feature varies, as with one sample, so there is nothing to extract")
    model = PCA().fit(values)
    variances = model.explained_variance_
    rank = np.count_nonzero(variances > 1e-10 * variances[0])
    keep = keep or int(np.searchsorted(np.cumsum(variances), KEPT_VARIANCE * variances.sum())) + 1
    if keep > rank:
        raise ValueError(f"keep is {keep}, but the rows span only {rank} dimensions")
    noise = variances[keep:].sum() / max(values.shape[1] - keep, 1)
    return model.components_[:keep].T, variances[:keep], noise


def _matrix_of(model: Any, values: Floats, codes: Indices | None = None) -> Floats:
    """Fit an affine transformer, and read its matrix off the unit vectors."""
    with warnings.catch_warnings():
        # Gaussian data leave ICA no rotation to settle on, and any rotation keeps the distances.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "Only one sample available")
        model.fit(values, codes)
    images = model.transform(np.eye(values.shape[1] + 1, values.shape[1]))
    return images[:-1] - images[-1]


UNLABELLED_EXTRACTIONS: dict[str, Callable[[Floats, int | None, int], Floats]] = {
    "pca": pca,
    "mds": pca,
    "ppca": probabilistic_pca,
    "fa": factor_analysis,
    "ica": ica,
}
