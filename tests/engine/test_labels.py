"""One class under its many spellings, and a model that can store whatever it accepted."""

from contextlib import suppress
from decimal import Decimal
from enum import Enum, IntEnum
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano import Learner

ALIKE = [
    (True, "true", "True", "TRUE"),
    (False, "false", np.False_),
    (1, 1.0, "1", "1.0", "1.00", "+1", "1.000000000000000000e+00", np.float32(1)),
    (0, -0.0, "0", "0.0", "-0.0"),
    (-3, "-3.0"),
    (2.5, "2.5"),
    (1e-7, "1e-7"),
    (True, 1),
]
APART = ["7", "007", "07.0", "1.1", "1.10", "20", "2E1", "1", "true", "worn", "Worn"]


class Text(str):
    pass


class Grade(IntEnum):
    GOOD = 4


Colour = Enum("Colour", {"RED": "red"}, type=str)


def seeded(*labels, **options):
    return Learner.from_seed([[9.0 * row] for row in range(len(labels))], labels, **options)


@pytest.mark.parametrize("labels", ALIKE, ids=str)
def test_spellings_of_one_label_are_one_class(labels):
    for first, second in permutations(labels, 2):
        assert seeded("other", first, second).classes.tolist() == ["other", first]
        learner = Learner.from_bytes(seeded("other", first).to_bytes())
        assert learner.teach([[8.0]], [second]).truth.tolist() == [first]
        assert learner.forget(label=second) == 2


def test_codes_stay_apart():
    assert seeded(*APART).classes.tolist() == APART
    assert seeded("1", "true").teach([[0], [9]], [1, True]).truth.tolist() == ["1", "true"]


def test_options_and_former_names_know_every_spelling():
    learner = seeded(1, "yes", class_thresholds={"1.0": 0.3}, frozen_classes=(1.0,))
    assert (learner.options.class_thresholds, learner.options.frozen_classes) == (
        {"1": 0.3},
        ("1",),
    )
    learner.rename("1.0", "one")
    assert learner.teach([[1.0]], [1.0]).truth.tolist() == ["one"]
    learner.rename("yes", "1.0")
    assert learner.teach([[8.0]], [1]).truth.tolist() == ["1.0"]


@pytest.mark.parametrize(
    ("label", "cause"),
    [(2**64, "64 bits"), (-(2**63) - 1, "64 bits"), ("\udc80", "Unicode")],
    ids=ascii,
)
def test_a_label_that_no_model_could_hold_is_refused(label, cause):
    learner = seeded("fine", "worn")
    before = learner.to_bytes()
    with pytest.raises(ValueError, match=f"row 1: .*{cause}"):
        learner.teach([[1.0], [2.0]], ["new", label])
    with pytest.raises(ValueError, match=cause):
        learner.rename("worn", label)
    assert learner.to_bytes() == before


TEXTS = st.text(st.sampled_from("a1.0 \0é\udc80"), min_size=1, max_size=3)
EDGES = st.builds(int.__add__, st.sampled_from([-(2**63), 2**63, 2**64]), st.integers(-1, 1))
ODD = st.sampled_from([Text("odd"), Grade.GOOD, Colour.RED, np.uint64(2**64 - 1), np.float16(0.1)])
NAMES = st.one_of(TEXTS, EDGES, ODD, st.integers(), st.floats(), st.booleans())
SHARES = st.sampled_from([0.5, 1, Fraction(1, 3), Decimal("0.7"), np.float32(0.1), np.array(0.2)])
COUNTS = st.sampled_from([40, 40.0, np.int8(40), Fraction(40), Decimal(40)])
OPTIONS = {
    **dict.fromkeys(("capacity", "k", "random_state"), COUNTS),
    "threshold": SHARES,
    "class_thresholds": st.fixed_dictionaries({"fine": SHARES}),
    "learn": st.sampled_from([0, np.True_, Fraction(1)]),
    "space": st.sampled_from([Text("scale"), np.str_("none")]),
}


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.fixed_dictionaries({}, optional=OPTIONS), st.lists(NAMES, min_size=6, max_size=6), SHARES)
def test_whatever_is_accepted_can_be_stored(options, names, share):
    label, identity, passing, renamed, column, level = names
    table = {"x": [0.0, 9.0, 1.0, 8.0]}
    learner = Learner.from_seed(table, ["fine", "worn"] * 2, **options)
    with suppress(ValueError):
        wider = table | {column: ["north", level] * 2}
        learner, table = Learner.from_seed(wider, ["fine", "worn"] * 2, **options), wider
    for change in (
        lambda: learner.teach(table, [label] * 4, [identity, 1, 2, 3]),
        lambda: learner.process(table, [passing] * 4),
        lambda: learner.set_threshold(share, label),
        lambda: learner.rename("worn", renamed),
    ):
        with suppress(ValueError):
            change()
    copy = Learner.from_bytes(learner.to_bytes())
    assert (copy.options, copy.columns) == (learner.options, learner.columns)
    assert copy.classes.tolist() == learner.classes.tolist()
    assert copy.prototypes().ids.tolist() == learner.prototypes().ids.tolist()
    assert copy.classify(table).labels.tolist() == learner.classify(table).labels.tolist()
