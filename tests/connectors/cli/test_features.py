import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from cercano_connectors.cli import main

PETALS = ["petal length (cm)", "petal width (cm)"]


@pytest.fixture
def iris():
    data = load_iris(as_frame=True)
    return data.data.assign(label=data.target_names[data.target])


@pytest.fixture
def features(tmp_path, capsys):
    def run(table, *flags, status=0):
        table.to_csv(tmp_path / "table.csv", index=False)
        assert main(["features", str(tmp_path / "table.csv"), *map(str, flags)]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in flags else out

    return run


def test_clusters_are_judged_before_and_after(features, iris):
    found = features(iris, "--method", "ls-chnp-rs", "--json")
    assert found["selected"] == list(found["ranking"])[:2] == PETALS
    for figure in ("cluster_accuracy", "jaccard", "silhouette"):
        assert found["after"][figure] > found["before"][figure] + 0.1


@pytest.mark.parametrize("labelled_rows", [0, 1])
def test_a_table_without_classes_needs_the_number_of_clusters(features, iris, labelled_rows):
    iris.loc[labelled_rows:, "label"] = None
    found = features(iris, "--method", "ls-chnp-be", "--clusters", 3, "--json")
    assert (found["selected"], found["after"]["accuracy"]) == (PETALS, None)
    assert "needs a number of clusters" in features(iris, "--method", "ls-chnp-be", status=1)
    assert "needs labels" in features(iris, "--method", "sfs", status=1)


def test_accuracy_is_measured_on_rows_that_the_selection_never_saw(features):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 200))).add_prefix("n")
    found = features(noise.assign(label=np.arange(60) % 2), "--keep", 4, "--json")
    assert found["after"]["accuracy"] < 0.7


@pytest.mark.parametrize("method", ["sfs:wilks", "lda", "log+ls-chnp-be"])
def test_the_printed_settings_are_taken_by_label(features, iris, tmp_path, capsys, method):
    iris = iris.rename(columns={"sepal length (cm)": "it's, long"})
    flags = shlex.split(features(iris, "--method", method, "--keep", 1).splitlines()[-1])
    table, out = str(tmp_path / "table.csv"), tmp_path / "out.csv"
    assert main(["label", "--seed", table, table, "-o", str(out), *flags]) == 0
    assert ("it's, long (ignored)" in capsys.readouterr().err) == (method == "sfs:wilks")
    assert (pd.read_csv(out)["label"] == iris["label"]).mean() > 0.9


def test_methods_are_compared_and_drawn(features, iris, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 12))).add_prefix("$n^{")
    table, plot = iris.join(noise).assign(site=["a", "b"] * 75), tmp_path / "plot.svg"
    found = features(table, "--method", "pca,sfs,weighted", "--keep", 2, "--json", "--plot", plot)
    assert list(found["methods"]) == ["scale", "pca", "sfs", "weighted"]
    assert found["after"]["accuracy"] == max(x["accuracy"] for x in found["methods"].values())
    assert "site=a" in found["ranking"]
    assert "Rows after" in plot.read_text()


def test_dynamic_pca_ranks_features_over_their_frames(features):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(99, 4)), columns=["hum_0", "hum_1", "rpm_0", "rpm_1"])
    table["rpm_1"] = table["rpm_0"]
    found = features(table, "--method", "dpca:2", "--keep", 1, "--json")
    assert list(found["ranking"]) == ["rpm_0 to rpm_1", "hum_0 to hum_1"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "best"], "there are auto"),
        (["--plot", "plot.doc"], "--plot writes .png"),
        (["--label-column", "kind"], "has no column 'kind'"),
    ],
)
def test_mistakes_are_named(features, iris, flags, message):
    assert message in features(iris, *flags, status=1)
