"""The labels follow from the rows and their order, and from nothing else."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano import Learner
from cercano.review import ReviewPicker
from tests.engine.streams import clouds, table

ROWS = 5000
STREAMS = {
    "steady": (clouds(ROWS, width=6), {}),
    "drifting": (clouds(ROWS, turn=4), {}),
    "tied and full": (table("wisconsin").take(np.arange(ROWS) % 600), {"capacity": 100}),
    "condensing under IVF": (clouds(ROWS, width=12), {"capacity": 700, "metric": "cosine"}),
}


def run(stream, options, cuts=(), reload=False):
    learner, parts, lesson = stream.learner(**options), [], ROWS // 2
    for rows in np.split(np.arange(ROWS), sorted({*cuts, lesson})):
        if len(rows) and rows[0] == lesson:
            late = np.arange(0, lesson, 100)
            learner.teach(stream.x[late], stream.y[late], ids=late, ages=lesson - 1 - late)
        learner.classify(stream.x[:3])
        parts.append(learner.process(stream.x[rows], ids=rows))
        learner = Learner.from_bytes(learner.to_bytes()) if reload else learner
    columns = ((part.probabilities, part.status_codes) for part in parts)
    return *map(np.concatenate, zip(*columns, strict=True)), learner.to_bytes()


@pytest.mark.parametrize("name", STREAMS)
@settings(max_examples=5, derandomize=True, deadline=None)
@given(cuts=st.lists(st.integers(0, ROWS), min_size=3, max_size=25), reload=st.booleans())
def test_cuts_and_reloads_change_nothing(name, cuts, reload):
    whole, cut = run(*STREAMS[name]), run(*STREAMS[name], cuts, reload)
    np.testing.assert_array_equal(cut[0], whole[0])
    np.testing.assert_array_equal(cut[1], whole[1])
    assert cut[2] == whole[2]


def test_one_row_a_call_gives_the_same_labels_and_reviews():
    stream = clouds(2000, turn=5)
    whole = stream.learner().process(stream.x)
    learner, picker = stream.learner(), ReviewPicker(0.05)
    singles = [learner.process(row[None]) for row in stream.x]
    assert [result.confidence[0] for result in singles] == whole.confidence.tolist()
    picked = [row for row, result in enumerate(singles) if len(picker.pick(result).rows)]
    assert picked == ReviewPicker(0.05).pick(whole).rows.tolist()


def test_later_rows_change_no_earlier_label():
    stream = clouds(3000, turn=3)
    other = np.concatenate([stream.x[:1777], -stream.x[1777:]])
    one, two = (stream.learner().process(x).probabilities[:1777] for x in (stream.x, other))
    np.testing.assert_array_equal(one, two)


def test_the_names_of_the_classes_change_nothing():
    stream, names = clouds(3000, turn=3), np.array(["z", "10", "2"])
    renamed = Learner.from_seed(stream.seed_x, names[stream.seed_y]).process(stream.x)
    assert renamed.labels.tolist() == names[stream.learner().process(stream.x).labels].tolist()
