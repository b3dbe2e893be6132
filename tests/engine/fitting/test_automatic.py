import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn import covariance

from cercano import Learner
from cercano.columns import Columns
from cercano.fitting.reshaping import ledoit_wolf_shrinkage
from cercano.fitting.training import TrainingSet
from cercano.fitting.validation import class_margins, splits
from cercano.options import Options
from tests.engine.space.samples import blobs, fit, frozen_accuracy, keel, seed_and_stream


def learned_accuracy(seed, codes, stream, truth):
    return np.mean(Learner.from_seed(seed, codes).process(stream).labels == truth)


def test_texture_reaches_94_with_ten_labels_a_class():
    assert learned_accuracy(*seed_and_stream(*keel("texture"))) >= 0.94


@pytest.mark.parametrize("name", ["satimage", "penbased", "segment"])
def test_half_of_what_noise_columns_cost_is_won_back(name):
    values, codes = keel(name)
    noise = np.random.default_rng(0).normal(size=values.shape)
    noisy = seed_and_stream(np.hstack([values, noise]), codes)
    clean = frozen_accuracy(*seed_and_stream(values, codes), space="scale")
    assert learned_accuracy(*noisy) >= (clean + frozen_accuracy(*noisy, space="scale")) / 2


def test_a_few_wrong_labels_do_not_hide_the_better_space():
    seed, codes, *stream = seed_and_stream(*keel("texture"))
    codes[::16] = (codes[::16] + 3) % 11
    plain = frozen_accuracy(seed, codes, *stream, space="scale")
    assert frozen_accuracy(seed, codes, *stream) > plain + 0.05


def test_heavy_tails_do_no_harm():
    values, codes = blobs(rows=1500, telling=4, noise=0, apart=2)
    light = frozen_accuracy(*seed_and_stream(values, codes, 30), space="scale")
    heavy = seed_and_stream(np.sinh(values - 2), codes, 30)
    assert frozen_accuracy(*heavy) > light - 0.03


@pytest.mark.parametrize("draw", range(5))
def test_plain_scaling_stays_where_it_is_good_and_in_a_plane(draw):
    assert fit(*blobs(seed=draw)).name == "scale"
    assert fit(*blobs(rows=50, telling=1, noise=1, classes=2, apart=2, seed=draw)).name == "scale"


def test_labels_that_mean_nothing_rarely_change_the_space():
    names = [fit(*blobs(telling=0, noise=8, seed=draw)).name for draw in range(10)]
    assert names.count("scale") >= 8


@pytest.mark.parametrize("name", ["weighted", "whitened", "weighted+whitened", "discriminant"])
@pytest.mark.parametrize("noise", [5, 300])
def test_no_direction_is_dropped(name, noise):
    raw, codes = blobs(rows=30, telling=2, noise=noise, apart=3)
    steps = fit(raw, codes, space=name).transform(np.eye(noise + 3, noise + 2))
    sizes = np.linalg.svd(steps[:-1] - steps[-1], compute_uv=False)
    assert sizes.min() > sizes.max() / 100


def test_embeddings_of_many_classes_have_their_telling_directions_stretched():
    rng = np.random.default_rng(0)
    codes = np.arange(2000) % 20
    centres = np.pad(rng.normal(size=(20, 12)), [(0, 0), (0, 84)])
    values = (centres[codes] + rng.normal(size=(2000, 96))) @ np.linalg.qr(rng.random((96, 96)))[0]
    case = seed_and_stream(values, codes)
    assert fit(*case[:2], metric="cosine").name == "discriminant"
    plain = frozen_accuracy(*case, metric="cosine", space="scale")
    assert frozen_accuracy(*case, metric="cosine") > plain + 0.05


def test_a_large_seed_of_low_rank_gets_few_dimensions_and_still_sees_novelty():
    latent, codes = blobs(rows=2400)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 30)))[0]
    raw = latent @ rotation[:6]
    space, plain = fit(raw, codes), fit(raw, codes, space="scale").transform(raw[:50])
    assert space.name == "compact"
    assert space.width <= 8
    np.testing.assert_allclose(pdist(space.transform(raw[:50])), pdist(plain), rtol=0.1)
    for name in ("auto", "compact"):
        learner = Learner.from_seed(raw, codes, space=name)
        assert set(learner.classify(raw[:5] + 20 * rotation[-1]).status) == {"novel"}
    assert fit(raw[:200], codes[:200]).name == "scale"


def test_a_quiet_direction_that_tells_the_classes_apart_is_not_folded_away():
    rng = np.random.default_rng(0)
    codes = np.arange(2400) % 2
    raw = rng.normal(size=(2400, 1)) + 0.05 * np.outer(2 * codes - 1, np.tile([1, -1], 10))
    assert frozen_accuracy(raw[:2200], codes[:2200], raw[2200:], codes[2200:]) > 0.98


@pytest.mark.parametrize("shape", [(50, 5), (8, 20)])
def test_shrinkage_agrees_with_scikit_learn(shape):
    rows = np.random.default_rng(0).normal(size=shape).cumsum(axis=1)
    expected = covariance.ledoit_wolf_shrinkage(rows, assume_centered=True)
    assert ledoit_wolf_shrinkage(rows) == pytest.approx(expected)


def test_margins_agree_with_sorted_distances():
    values, codes = blobs(rows=340, apart=1)
    values, codes[0] = values.astype(np.float32), 3  # a class of one row
    distances, truth = cdist(values[40:], values[:40]), codes[40:]
    by_class = np.array([np.sort(distances[:, codes[:40] == c])[:, :2].mean(1) for c in range(4)])
    own = by_class[truth, np.arange(300)]
    other = np.where(np.arange(4)[:, None] == truth, np.inf, by_class).min(axis=0)
    found = class_margins(values[:40], codes[:40], values[40:], truth)
    np.testing.assert_allclose(found, (other - own) / (other + own), atol=1e-4)


def test_folds_hold_out_each_row_once_and_leave_every_class_behind():
    codes = np.repeat([0, 1, 2], [17, 2, 1])
    training = TrainingSet(np.arange(20.0)[:, None], codes, Columns.numbered(1), Options())
    folds = list(splits(training, 10))
    assert sorted(np.concatenate([held.raw.ravel() for _, held in folds])) == list(range(19))
    for rest, held in folds:
        assert set(rest.codes) == {0, 1, 2}
        assert not np.isin(held.raw, rest.raw).any()
