import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator
from statsmodels.multivariate.manova import MANOVA

from cercano.selection import leave_one_out
from cercano.selection.criteria import CRITERIA, wilks_lambda
from cercano.selection.searches import SEARCHES
from cercano.selection.supervised import select
from cercano.sklearn import LaplacianSelector, SubsetSelector
from cercano.space.scatter import Scatter
from tests.engine.space.samples import blobs, standardised


def overlapping(seed=0, width=7):
    values, codes = blobs(rows=60, telling=4, noise=width - 4, apart=0.7, seed=seed)
    return standardised(values @ np.random.default_rng(seed).normal(size=(width, width))), codes


def by_definition(criterion, values, codes):
    if criterion == "loo":
        grid = np.round(values * leave_one_out.GRID) / leave_one_out.GRID
        model = KNeighborsClassifier(5, weights=lambda distances: 1 / (0.1 + distances))
        return cross_val_score(model, grid, codes, cv=LeaveOneOut()).mean()
    groups = [values[codes == code] for code in np.unique(codes)]
    within = sum(len(group) * np.atleast_2d(np.cov(group.T, bias=True)) for group in groups)
    total = len(values) * np.atleast_2d(np.cov(values.T, bias=True))
    return {
        "hotelling": np.trace(np.linalg.inv(within) @ (total - within)),
        "determinant": np.log(np.linalg.det(total) / np.linalg.det(within)),
        "trace-ratio": np.trace(total - within) / np.trace(within),
        "anova": stats.f_oneway(*groups).statistic.sum(),
    }[criterion.replace("wilks", "determinant")]


@pytest.mark.parametrize("name", CRITERIA)
def test_steps_score_as_the_definition_does(name):
    values, codes = overlapping()
    criterion, subset = CRITERIA[name](values, codes), np.array([1, 3, 4])
    scores = [*criterion.adding(subset, np.array([0, 6])), *criterion.removing(subset)]
    subsets = [[0, 1, 3, 4], [1, 3, 4, 6], [3, 4], [1, 4], [1, 3]]
    expected = [by_definition(name, values[:, columns], codes) for columns in subsets]
    if name == "loo":  # less its tie-break, which is under one hit
        scores = np.floor(np.multiply(scores, len(codes))) / len(codes)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)


def test_anova_f_agrees_with_scipy_and_wilks_lambda_with_statsmodels():
    values, codes = overlapping()
    values, codes = values[7:] * 30 + 5, codes[7:]
    expected = stats.f_oneway(*(values[codes == code] for code in range(3))).statistic
    np.testing.assert_allclose(Scatter.of(values, codes).anova_f(), expected)
    table = pd.DataFrame(values, columns=list("abcdefg")).assign(group=codes)
    tests = MANOVA.from_formula("a + b + c + d + e + f + g ~ C(group)", table).mv_test()
    expected = tests.results["C(group)"]["stat"].loc["Wilks' lambda", "Value"]
    assert wilks_lambda(values, codes) == pytest.approx(expected, rel=1e-4)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(1, 9), st.sampled_from(["hotelling", "wilks", "anova"]))
def test_branch_and_bound_equals_exhaustive_search(seed, keep, criterion):
    values, codes = overlapping(seed, width=9)
    np.testing.assert_array_equal(
        select(values, codes, "branch-and-bound", criterion, keep),
        select(values, codes, "exhaustive", criterion, keep),
    )


class Table:
    """A criterion with a random score for each subset."""

    width, monotone, affordable = 6, False, 1000

    def __init__(self, seed):
        self.scores = np.random.default_rng(seed).random(2**self.width)

    def __call__(self, subset):
        return self.scores[sum(1 << int(feature) for feature in subset)]

    def adding(self, subset, candidates):
        return np.array([self([*subset, feature]) for feature in candidates])

    def removing(self, subset):
        return np.array([self(set(subset) - {feature}) for feature in subset])


@pytest.mark.parametrize("seed", range(10))
def test_searches_agree_with_their_definitions(seed):
    score, everything = Table(seed), set(range(6))
    found = {
        name: set(search(score, range(3, 4))[3])
        for name, search in SEARCHES.items()
        if name != "branch-and-bound"
    }
    grown, shrunk = set(), everything
    for _ in range(3):
        grown = max((grown | {feature} for feature in everything - grown), key=score)
        shrunk = max((shrunk - {feature} for feature in shrunk), key=score)
    assert (found["sfs"], found["sbs"]) == (grown, shrunk)
    assert found["exhaustive"] == set(max(itertools.combinations(range(6), 3), key=score))
    assert found["best-individual"] == set(sorted(everything, key=lambda x: -score([x]))[:3])


@pytest.mark.parametrize("search", ["sffs", "plus-2-take-1", "plus-1-take-2"])
def test_searches_that_step_back_undo_a_greedy_start(search):
    rng = np.random.default_rng(0)
    codes, shared = np.arange(200) % 2, 5 * rng.normal(size=200)
    best_alone, pair = codes + rng.normal(size=200), [shared + codes, shared]
    values = standardised(np.column_stack([best_alone, *pair]) + 0.1 * rng.normal(size=(200, 3)))
    assert 0 in select(values, codes, "sfs", "wilks", keep=2)
    assert select(values, codes, search, "wilks", keep=2).tolist() == [1, 2]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("search", SEARCHES)
def test_each_search_with_each_criterion_on_collinear_features_that_outnumber_rows(
    search, criterion
):
    values, codes = blobs(rows=12, telling=1, noise=10, apart=30)
    values = standardised(values)
    values = np.column_stack([values, -values[:, 0], values[:, 1] + values[:, 2], np.zeros(12)])
    if search == "branch-and-bound" and criterion in ("loo", "trace-ratio"):
        with pytest.raises(ValueError, match="monotone"):
            select(values, codes, search, criterion, keep=2)
        return
    kept = select(values, codes, search, criterion, keep=2)
    assert len(set(kept)) == 2
    assert {0, 11} & set(kept)


def test_without_a_number_the_fewest_features_that_classify_best_stay():
    rng = np.random.default_rng(0)
    codes = np.arange(120) % 4
    values = rng.normal(size=(120, 6))
    values[:, [1, 4]] += 8 * np.column_stack([codes % 2, codes // 2])
    assert select(standardised(values), codes, "sffs", "hotelling").tolist() == [1, 4]


@pytest.mark.parametrize(
    ("search", "criterion", "width", "message"),
    [
        ("exhaustive", "loo", 40, "too many subsets to score"),
        ("sbs", "anova", 1001, "takes 1,000 features at most"),
        ("sfs", "wilks", 5001, "takes 5,000 features at most"),
    ],
)
def test_a_search_that_would_not_end_is_refused(search, criterion, width, message):
    with pytest.raises(ValueError, match=message):
        select(*blobs(noise=width - 3), search, criterion, keep=10)


@pytest.mark.parametrize("selector", [SubsetSelector(), LaplacianSelector("ls-chnp-be")], ids=repr)
def test_selectors_pass_the_checks_of_scikit_learn(selector):
    results = check_estimator(selector, on_skip=None, on_fail=None)
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []
