import csv

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano_connectors.tables.reading import read_table
from cercano_connectors.tables.writing import open_writer, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "{=A1}"]
PLAIN = ["007", "NA", "-1", "+1", "-", "-0.5", "año", 'say "a,b"', "two\nlines", "'quoted'"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"])
def test_labels_come_back_as_they_were_written(tmp_path, suffix):
    labels, path = [*FORMULAS, "'=x", *PLAIN], tmp_path / f"table.{suffix}"
    values = np.arange(len(labels)) / -8
    with open_writer(path) as write:
        write({"=x": values[:3], "label": labels[:3]})
        write({"=x": values[3:], "label": labels[3:]})
    table = read_table(path)
    assert table.labels().tolist() == labels
    assert table.checked_raw(table.columns()).ravel().tolist() == values.tolist()
    assert table.columns().names == ("=x",)


def test_only_formulas_are_guarded_in_csv(tmp_path):
    write_table(tmp_path / "table.csv", {"label": FORMULAS[:4] + PLAIN})
    with (tmp_path / "table.csv").open(newline="") as file:
        cells = [row["label"] for row in csv.DictReader(file)]
    assert cells == [f"'{formula}" for formula in FORMULAS[:4]] + PLAIN


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    write_table(
        tmp_path / "table.xlsx", {"label": FORMULAS, "x": [1.5] * 5, "id": [10**17 + 1] * 5}
    )
    rows = list(openpyxl.load_workbook(tmp_path / "table.xlsx").active.iter_rows(min_row=2))
    assert [row[0].value for row in rows] == FORMULAS
    assert {tuple(cell.data_type for cell in row) for row in rows} == {("s", "n", "s")}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("=+-@'\"1.,;\t\nxé", max_size=4), min_size=1, max_size=10))
def test_any_text_survives_csv(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_table(path, {"id": range(len(texts)), "label": texts})
    assert read_table(path).column("label").to_pylist() == texts


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(KeyError), open_writer(path) as write:
        write({"label": ["new"]})
        raise KeyError
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
