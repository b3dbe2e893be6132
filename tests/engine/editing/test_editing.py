from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cercano.editing.editors import EDITORS
from cercano.rules.tuning import Tuning
from tests.engine.rules import plain
from tests.engine.tables import blobs, examples_of, quickly, tables

PARTITIONS = {
    "holdout": {"judges": "next block"},
    "cross-validation": {"judges": "other blocks"},
    "multiedit": {"judges": "next block", "repeated": True},
    "multiedit-cv": {"judges": "other blocks", "repeated": True},
}
TUNINGS = st.builds(
    Tuning,
    k=st.sampled_from([3, 2, 5]),
    threshold=st.sampled_from([0, 0.6, 0.8]),
    update_memberships=st.booleans(),
    blocks=st.integers(2, 4),
    epsilon=st.just(1.0),
)


def definition(name):
    """What a name promises, read without the table."""
    if name in PARTITIONS:
        return {"rule": "knn", **PARTITIONS[name]}
    stem = name.removesuffix("-repeated").removesuffix("-relabel")
    rule = stem.replace("wilsoncn", "ncn").replace("wilson", "knn")
    return {"rule": rule, "repeated": "repeated" in name, "relabels": "relabel" in name}


@pytest.mark.parametrize("name", EDITORS)
@quickly(12)
@given(tables(), TUNINGS)
def test_an_editor_agrees_with_its_definition(name, examples, tuning):
    edited = EDITORS[name](examples, tuning)
    rows, codes, memberships = plain.edit(
        examples.vectors, examples.codes, tuning, **definition(name)
    )
    assert edited.rows.tolist() == rows
    assert edited.codes.tolist() == codes.tolist()
    np.testing.assert_allclose(edited.memberships, memberships, atol=1e-5)


@quickly(10)
@given(tables())
def test_any_rule_can_judge_in_any_editor(examples):
    tuning = Tuning(rule="ncn-prob", epsilon=1.0)
    rows, *_ = plain.edit(examples.vectors, examples.codes, tuning, "ncn-prob", "next block")
    assert EDITORS["holdout"](examples, tuning).rows.tolist() == rows


@pytest.mark.parametrize("name", ["multiedit", "multiedit-cv"])
def test_multiedit_goes_on_past_a_quiet_pass(name):
    X, y = blobs(60, classes=2, width=2, apart=2.5, seed=3)
    examples, tuning = examples_of((8 * X).round(), y), Tuning(k=1, patience=6, epsilon=1.0)
    rows, *_ = plain.edit(examples.vectors, examples.codes, tuning, **definition(name))
    assert EDITORS[name](examples, tuning).rows.tolist() == rows
    assert len(EDITORS[name](examples, replace(tuning, patience=1))) > len(rows)
