"""The kernels that watch and follow drift, each by itself."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm

from cercano.anchored.constants import ALARM
from cercano.anchored.drift.fitting import fit_modes
from cercano.anchored.drift.lookout import Lookout, watch
from cercano.anchored.drift.modes import brought_forward, carried, mode_votes
from cercano.anchored.drift.reference import Reference
from cercano.anchored.drift.regrouping import regrouped
from cercano.anchored.drift.tracker import Motion, follow
from cercano.anchored.drift.trail import Trail

CENTRES = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])
FREE, PLAIN = np.ones(3, bool), np.ones(2, np.float32)


def rows(count, seed=0, way=(0, 0)):
    """Three unit clouds, which go that way at an even pace."""
    rng, codes = np.random.default_rng(seed), np.arange(count) % 3
    moved = CENTRES[codes] + np.linspace(0, 1, count)[:, None] * way
    return (moved + rng.normal(size=(count, 2))).astype(np.float32), codes


@pytest.fixture
def modes():
    return fit_modes(*rows(600))


def test_each_cloud_gets_a_mode_even_where_two_share_a_class():
    vectors, codes = rows(600)
    modes = fit_modes(vectors, codes.clip(0, 1))
    assert modes.codes.tolist() == [0, 1, 1]
    assert cdist(modes.centres, CENTRES).min(axis=0).max() < 0.25
    assert modes.radius == pytest.approx(2**0.5, rel=0.25)


def test_modes_vote_as_a_gaussian_mixture_does(modes):
    vectors = np.random.default_rng(0).uniform(-5, 15, (200, 2)).astype(np.float32)
    deviations = np.sqrt(modes.spreads[:, None] / modes.precision())
    densities = norm.logpdf(vectors[:, None], modes.centres, deviations).sum(axis=2)
    shares, far = mode_votes(modes, vectors, 3)
    np.testing.assert_allclose(shares, softmax(densities + np.log(modes.shares), axis=1), atol=1e-5)
    apart = cdist(vectors, CENTRES).min(axis=1)
    assert apart[far].min() > apart[~far].max() - 1 > 4


@pytest.mark.parametrize("seed", range(5))
def test_only_a_moving_stream_leans(modes, seed):
    lookout = Lookout.over(modes)
    steady = [watch(lookout, modes, part, PLAIN) for part in np.split(rows(30_000, seed)[0], 300)]
    assert max(steady) < ALARM < watch(lookout, modes, rows(1500, seed, (2, 0))[0], PLAIN)


def test_modes_follow_their_clouds_unless_frozen(modes):
    motion, start = Motion.at_rest(modes), modes.centres.copy()
    follow(
        modes,
        motion,
        np.array([True, True, False]),
        rows(6000, way=(0, -8))[0][np.arange(6000) % 3 < 2],
    )
    np.testing.assert_allclose(modes.centres[:2], CENTRES[:2] - [0, 8], atol=0.5)
    np.testing.assert_allclose(motion.shifts, modes.centres - start, atol=1e-9)
    assert not motion.shifts[2].any()


def test_a_cloud_that_parts_gets_two_modes_and_one_again_when_it_joins(modes):
    motion, counts = Motion.at_rest(modes), []
    for gap in np.r_[np.linspace(0, 4, 40), np.linspace(4, 0, 40), np.zeros(20)]:
        vectors, codes = rows(300, len(counts))
        vectors[codes == 0] += np.outer(np.arange(100) % 2 * 2 - 1, [gap, -gap]) / 2**0.5
        follow(modes, motion, FREE, vectors)
        modes, motion, _ = regrouped(modes, motion) or (modes, motion, None)
        counts.append(np.bincount(modes.codes).tolist())
    assert (counts[0], counts[40], counts[-1]) == ([1, 1, 1], [2, 1, 1], [1, 1, 1])


def test_rows_are_carried_by_their_modes_from_their_own_time(modes):
    vectors, codes = rows(30)
    trail, shifts = Trail.starting(0, (3, 2)), np.array([[0.1, 0], [0, 0.2], [-0.1, 0]])
    np.testing.assert_allclose(
        carried(modes, shifts, vectors, codes), vectors + shifts[codes], atol=1e-5
    )
    for time in range(1, 201):
        trail.extend(10 * time, shifts / 20)
    born = np.linspace(0, 2000, 30).astype(int)
    moved = brought_forward(modes, trail.travels, trail.places(born), vectors, codes)
    assert len(trail.times) <= 64
    np.testing.assert_allclose(
        moved - vectors, shifts[codes] * (2000 - born[:, None]) / 200, atol=1e-3
    )


def test_the_misfit_is_least_for_the_account_that_is_true():
    (anchors, codes), (vectors, truth) = rows(60), rows(200, 1)
    offset, turned = np.array([3, 3], np.float32), anchors[:, ::-1] * np.float32(1.5)
    reference = Reference(anchors, anchors, turned, codes, np.arange(60), PLAIN)
    streams = vectors, vectors + offset, vectors[:, ::-1] * np.float32(1.5)
    for account, stream in enumerate(streams):
        misfits, found = reference.misfits(stream, offset)
        assert misfits.argmin() == account
        assert found[account].tolist() == truth.tolist()
    squares = [np.sort(cdist(x, anchors), axis=1) ** 2 for x in (vectors, anchors)]
    own, usual = squares[0][:, :3].mean(axis=1), squares[1][:, 1:4].mean(axis=1)
    plain = np.log(own + np.median(usual)).mean() - np.log(usual + np.median(usual)).mean()
    assert reference.misfits(vectors, offset)[0][0] == pytest.approx(plain, abs=1e-3)
