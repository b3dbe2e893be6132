"""How well true labels predict each other, as odds over those of chance."""

import numpy as np
import pytest

from cercano.anchored.kinship import kinship
from cercano.base.knowledge import Knowledge
from cercano.base.prototypes import Samples, as_ids, one_hot


def of_anchors(vectors, codes):
    samples = Samples(vectors.astype(np.float32), np.zeros_like(codes), as_ids([None] * len(codes)))
    return kinship(Knowledge(samples.labelled(one_hot(codes, codes.max() + 1), anchor=True)))


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.8, 0.2], [0.2] * 5], ids=str)
@pytest.mark.parametrize("rows", [200, 2000])
def test_labels_drawn_at_random_have_the_odds_of_chance(shares, rows):
    rng = np.random.default_rng(0)
    draws = [
        (rng.normal(size=(rows, 3)), rng.choice(len(shares), rows, p=shares)) for _ in range(9)
    ]
    assert np.mean([of_anchors(*draw) for draw in draws]) == pytest.approx(1, abs=0.15)


def test_clumps_of_which_one_in_five_is_mixed():
    clumps, corners = np.arange(40) // 4, np.eye(4)[np.arange(40) % 4]
    codes = np.where(clumps < 8, clumps % 2, np.arange(40) % 2)
    right, chance = 0.8 + 0.2 / 3, 19 / 39
    odds = (right / (1 - right)) / (chance / (1 - chance))
    assert of_anchors(corners + 100 * clumps[:, None], codes) == pytest.approx(odds, rel=1e-3)
