"""The labels follow from the rows and their order, and from nothing else."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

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


@pytest.mark.parametrize("options", [{}, {"capacity": 200}], ids=str)
@pytest.mark.parametrize("turn", [0, 3])
def test_cuts_among_true_labels_change_nothing(turn, options):
    stream = clouds(3000, turn=turn)
    stream.y[2000:] = (stream.y[2000:] + 1) % 3

    def taught(parts):
        learner = stream.learner(**options)
        for rows in np.split(np.arange(3000), 30):
            learner.process(stream.x[rows])
            for some in np.array_split(rows[::10], parts):
                learner.teach(stream.x[some], stream.y[some], ages=rows[-1] - some)
                learner = Learner.from_bytes(learner.to_bytes()) if parts > 1 else learner
        return learner.to_bytes()

    assert taught(1) == taught(3)


def test_the_number_of_threads_changes_nothing():
    stream = table("satimage", per_class=250)

    def answers(threads):
        with threadpool_limits(threads):
            learner = stream.learner()
            labels = stream.taught(learner, rate=0.05)
            return labels.tolist(), learner.classify(stream.x).probabilities.tobytes()

    assert answers(1) == answers(2)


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
