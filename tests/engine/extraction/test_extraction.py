import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cercano.extraction import linear
from cercano.fitting.named import takes_keep
from tests.engine.space.samples import blobs, fit, standardised

VALUES, CODES = blobs(rows=120, apart=2)
SCALED = standardised(VALUES)


def distances(name):
    return pdist(fit(VALUES, CODES, space=name, keep=2).transform(VALUES))


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("pca", PCA(2)),
        ("fa", FactorAnalysis(2)),
        ("lda", LinearDiscriminantAnalysis(solver="eigen", shrinkage="auto")),
    ],
)
def test_distances_are_those_of_scikit_learn(name, model):
    expected = pdist(model.fit_transform(SCALED, CODES))
    np.testing.assert_allclose(distances(name), expected, atol=1e-3)


def test_classical_scaling_agrees_with_double_centring():
    centring = np.eye(120) - 1 / 120
    sizes, axes = np.linalg.eigh(-centring @ squareform(pdist(SCALED)) ** 2 @ centring / 2)
    np.testing.assert_allclose(distances("mds"), pdist(axes[:, -2:] * sizes[-2:] ** 0.5), atol=1e-4)


def test_probabilistic_pca_gives_the_posterior_mean():
    model = PCA(2).fit(SCALED)
    loadings = model.components_.T * np.sqrt(model.explained_variance_ - model.noise_variance_)
    expected = SCALED @ np.linalg.solve(model.get_covariance(), loadings)
    np.testing.assert_allclose(distances("ppca"), pdist(expected), atol=1e-4)


def test_ica_unmixes_independent_sources():
    sources = np.random.default_rng(0).uniform(size=(1000, 2))
    mixed = sources @ [[1, 2, 3], [1, -1, 0]]
    found = fit(mixed, np.zeros(1000, int), space="ica", keep=2).transform(mixed)
    assert np.abs(np.corrcoef(sources.T, found.T)[:2, 2:]).max(axis=1).min() > 0.99


@pytest.mark.parametrize("name", ["pca", "ppca", "fa", "ica", "lda", "whitened", "discriminant"])
@pytest.mark.parametrize("rows", [6, 15])
def test_more_features_than_rows_some_collinear_or_constant(name, rows):
    values, codes = blobs(rows=rows, telling=10, noise=10)
    values = np.column_stack([values, values[:, :3], np.ones(rows)])
    vectors = fit(values, codes, space=name, keep=2 if takes_keep(name) else None).transform(values)
    nearest = (squareform(pdist(vectors)) + np.diag([np.inf] * rows)).argmin(axis=1)
    np.testing.assert_array_equal(codes[nearest], codes)


def test_dynamic_pca_keeps_the_course_of_a_feature_over_its_frames():
    rng = np.random.default_rng(0)
    swelling = rng.normal(size=(300, 1)) * [0, 1, 2, 3]
    window = np.stack([swelling, rng.normal(size=(300, 4))], axis=2).reshape(300, 8)
    space = fit(window, np.zeros(300, int), space="dpca:4", keep=1)
    shares = linear.relevance(space.features.of(window), space.projection.matrix)
    by_frame = shares[linear.window_places([f"x{place}" for place in range(8)], 4)]
    assert by_frame[:, 0].sum() > 0.9
    assert by_frame[:, 0] / by_frame[1, 0] == pytest.approx([0, 1, 2, 3], abs=1e-3)


def test_relevance_weighs_loadings_by_variance():
    model = PCA(3).fit(SCALED)
    expected = model.explained_variance_ @ np.abs(model.components_)
    found = linear.relevance(SCALED, linear.pca(SCALED, 3))
    np.testing.assert_allclose(found, expected / expected.sum())
    with_empty = np.pad(linear.pca(SCALED, 3), [(0, 0), (0, 1)]).astype(np.float32)
    np.testing.assert_allclose(linear.relevance(SCALED, with_empty), found, rtol=1e-5)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["t0.s1", "t0.s2", "t0.s3", "t1.s1", "t1.s2", "t1.s3"], [[0, 1, 2], [3, 4, 5]]),
        (["s1_0", "s1_1", "s2_0", "s2_1", "s3_0", "s3_1"], [[0, 2, 4], [1, 3, 5]]),
        (["a", "b", "c", "d"], [[0, 1], [2, 3]]),
    ],
)
def test_frames_are_found_by_name_or_else_by_position(names, expected):
    assert linear.window_places(names, 2).tolist() == expected
