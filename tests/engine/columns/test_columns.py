import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cercano.columns import CellError, Column, Columns

ROWS = 20
COUNT = list(range(ROWS))
RISING = [row**2 for row in COUNT]
TABLE = {
    "temp": [20.5 + row for row in COUNT],
    "open": [row % 2 == 0 for row in COUNT],
    "site": ["north", "south", "NA", None] * 5,
    "seen": [dt.datetime(2026, 1, 1 + row) for row in COUNT],
    "note": [f"the pump made noise number {row}" for row in COUNT],
    "ticket": [f"T-{row:04}" for row in COUNT],
    "nothing": [None] * ROWS,
}


def verdict(name, values):
    columns = Columns.infer({"other": np.ones(len(values)), name: values})
    return columns.left_out.get(name) or columns.used[1].kind


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_frame_gives_the_same_columns_and_matrix(frame):
    columns = Columns.infer(frame(TABLE))
    site = Column("site", "category", ("NA", "north", "south"))
    assert columns.used == (Column("temp"), Column("open", "boolean"), site)
    assert columns.left_out == {
        "seen": "a timestamp",
        "note": "free text",
        "ticket": "an identifier",
        "nothing": "empty",
    }
    expected = [[20.5, 1, 1], [21.5, 0, 2], [22.5, 1, 0], [23.5, 0, np.nan]]
    np.testing.assert_array_equal(columns.encode(frame(TABLE))[:4], expected)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("rpm", RISING, "number"),
        ("acid", RISING, "number"),
        ("uv_index", RISING, "number"),
        ("age", sorted([*COUNT, *COUNT[::3]]), "number"),
        ("dose", [1.0, 1.5, 2.0, 8.0, 8.5, 9.0], "number"),
        ("hour", COUNT * 2, "number"),
        ("wear", [20 + row + row % 3 / 10 for row in COUNT], "number"),
        *((name, COUNT, "a row counter") for name in ("UDI", "X", "rpm")),
        ("n", COUNT[::-1], "a row counter"),
        ("n", [10 * row for row in COUNT], "a row counter"),
        ("n", [*range(1, 6), *range(501, 506)], "a row counter"),
        ("n", [7 * row % ROWS for row in COUNT], "a row counter"),
        ("UDI", [*range(1, 11), 51, 70, 78, 161, 162, 169, 195, 208, 243, 249], "a row counter"),
        ("X", [1, 2, 3, 4, 5, 51, 70, 78, 161, 162], "a row counter"),
        ("No", RISING, "a row counter"),
        ("step", sorted(COUNT * 3), "a row counter"),
        ("Unnamed: 0", COUNT * 2, "a row counter"),
        ("s", [12.3 + row / 10 for row in COUNT], "a timestamp"),
        ("s", [row + row % 3 / 20 for row in COUNT], "a timestamp"),
        ("when", [1.7e9 + value for value in RISING], "a timestamp"),
        ("Time", sorted(RISING * 2), "a timestamp"),
        ("index", [7, 3, 9, 1], "number"),
        ("pressure", [1.7e9 + row % 7 for row in COUNT], "number"),
        ("temp_at_inlet", [1.7e9 + row % 7 for row in COUNT], "number"),
        ("cpu_time_ns", [1e9 + 1e7 * value for value in RISING], "number"),
        ("time", [0.5, 1.5, 2.5], "number"),
        ("temp", ["1.5", " 2e3 ", "NA", ""], "number"),
        ("userId", COUNT, "an identifier"),
        ("order_id", ["17", "18", "19b"], "an identifier"),
        ("Unnamed: 0", [7, 3, 9, 1], "a row counter"),
        ("index", COUNT, "a row counter"),
        ("created_at", [1.7e9 + row for row in COUNT], "a timestamp"),
        ("time_ms", [1.7e12 + row for row in COUNT], "a timestamp"),
        ("day", ["2026-01-02T10:00:00Z", "2026-01-03T10:00:00Z"], "a timestamp"),
        ("day", ["02.01.2026", "03.01.2026", "never"], "a timestamp"),
        ("day", ["1 Jan 2024", "1-Jan-24", "Tue, January 2, 2024 10:00"] * 3, "a timestamp"),
        ("Order date", [45292.54, 45293.1], "a timestamp"),
        ("sales_to_date", [45292.54, 45293.1], "number"),
        ("remarks", ["checked", "Checked", ""], "always the same"),
        ("tags", [["a"], ["b", "c"]], "neither single values nor equally long lists of numbers"),
        ("tags", [[1], [2, 3], [4]], "neither single values nor equally long lists of numbers"),
        ("paid", ["Yes", "no", ""], "boolean"),
        ("doors", ["2", "4", "more"] * 4, "category"),
        ("children", [*"012" * 20, "3+"], "category"),
        ("children", [*"012" * 20, "many", "many"], "category"),
        ("diagnosis", [*map(str, RISING), "250.8", "V57"] * 3, "category"),
        ("invoice", [*(str(536000 + value) for value in RISING), "C536379"], "an identifier"),
    ],
)
def test_what_a_column_is_taken_for(name, values, expected):
    assert verdict(name, values) == expected


@pytest.mark.parametrize("numbers", [["1", "2"], ["0", "1"] * 30, ["1.5", "2.5", "3.5"] * 3])
def test_a_stray_word_among_numbers_names_its_cell(numbers):
    with pytest.raises(CellError, match="row 1: column 'temp' needs a number, not 'hot'") as caught:
        Columns.infer({"temp": [numbers[0], "hot", *numbers[1:]]})
    assert (caught.value.row, caught.value.column) == (1, "temp")


def test_a_frame_can_declare_numbers_to_be_categories():
    frame = pd.DataFrame({"line": pd.Categorical([10, 20, 10, None])})
    columns = Columns.infer(frame)
    assert columns.used == (Column("line", "category", ("10", "20")),)
    assert columns.encode({"line": [20, 10.0, "30"]}).ravel().tolist() == [1, 0, -1]


def test_letter_case_makes_no_level_of_its_own_but_in_short_codes():
    table = {"site": ["north", "North", "north", "Ávila"], "gene": ["Aa", "aa", "Aa", "aa"]}
    columns = Columns.infer(table)
    assert [column.levels for column in columns.used] == [("north", "Ávila"), ("Aa", "aa")]
    raw = columns.encode({"site": ["NORTH", "a\u0301vila"], "gene": ["Aa", "aa"]})
    assert raw.tolist() == [[0, 0], [1, 1]]


def test_pandas_gaps_are_missing_values():
    frame = pd.DataFrame({"n": [1, 2, None], "b": [True, False, None], "s": ["x", "y", None]})
    frame = frame.convert_dtypes()
    raw = Columns.infer(frame).encode(frame)
    np.testing.assert_array_equal(raw, [[1, 1, 0], [2, 0, 1], [np.nan] * 3])


def test_only_the_commonest_levels_are_kept():
    cities = [f"city{number}" for number in range(300)] * 2 + ["zaragoza"] * 5
    (column,) = Columns.infer({"city": cities}).used
    assert len(column.levels) == 100
    assert "zaragoza" in column.levels


def test_a_model_of_plain_arrays_reads_a_frame_by_position():
    assert Columns.numbered(2).encode({"b": [1], "a": [2]}).tolist() == [[1, 2]]
    assert Columns.numbered(2).encode({"x1": [1], "x0": [2]}).tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1]}, "lacks the column 'b'"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ({"a": 1, "b": 2}, "'a' must be a sequence"),
        ({"a": [1, 2], "b": [1, "x"]}, "row 1: column 'b' needs a number, not 'x'"),
        ([[1, 2], [1, "x"]], "row 1: column 'b' needs a number"),
        ([[1, 2], [3]], "row 1: expected 2 features, not 1"),
        ([[1, 2, 3]], "expected 2 features, not 3"),
        ([1, 2], "expected rows"),
        ([[1, 2j]], "needs a number"),
    ],
)
def test_bad_rows_are_refused_by_cause(data, message):
    with pytest.raises(ValueError, match=message):
        Columns((Column("a"), Column("b"))).encode(data)


def test_a_table_without_a_feature_says_why():
    with pytest.raises(ValueError, match="'note' is free text"):
        Columns.infer({"note": TABLE["note"]})


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(float, (4, 2), elements=st.floats()), st.booleans())
def test_faults_are_the_rows_with_a_value_that_float32_cannot_hold(raw, allow_missing):
    def is_bad(value):
        return not allow_missing if np.isnan(value) else abs(value) > 3.4028234663852886e38

    expected = {row for row, values in enumerate(raw) if any(map(is_bad, values))}
    assert Columns.numbered(2).faults(raw, allow_missing).keys() == expected


def test_faults_name_the_column_and_the_cause():
    raw = np.array([[0, np.nan], [1, 2], [-np.inf, np.nan], [0, 1e39]])
    assert Columns.numbered(2).faults(raw) == {
        0: "column 'x1' is missing (NaN)",
        2: "column 'x0' is infinite",
        3: "column 'x1' is too large (1e+39)",
    }


def test_stored_columns_come_back_or_are_refused():
    columns = Columns.infer(TABLE)
    assert Columns.from_state(columns.state()) == columns
    for used in ([], [["a", "colour", []]], [["a", "category", []]], [[1, "number", []]], 5):
        with pytest.raises(ValueError, match="damaged"):
            Columns.from_state(columns.state() | {"used": used})


@pytest.mark.parametrize("slip", ["1O5", "12kg", "#DIV/0!", "(5)"])
def test_a_slip_among_whole_measurements_is_no_code(slip):
    with pytest.raises(CellError, match="row 20: column 'rpm' needs a number"):
        Columns.infer({"rpm": [*map(str, RISING), slip]})


@pytest.mark.parametrize("rows", [12, 40, 700])
def test_an_index_is_told_from_a_measurement_in_any_order(rows):
    rng = np.random.default_rng(rows)
    for _ in range(50):
        index = rng.permutation(rows + rows // 20)[:rows] + rng.integers(1000)
        assert verdict("v", index) == verdict("v", np.sort(index)) == "a row counter"
        measured = rng.normal(50, 10 ** rng.uniform(0, 4), rows).round(rng.integers(3))
        assert verdict("v", measured) == verdict("v", np.sort(measured)) == "number"


def test_the_caller_overrules_a_verdict():
    table = {"year": COUNT, "line": [1, 2] * 10, "ticket": TABLE["ticket"]}
    columns = Columns.infer(table, use=["year", "ticket"], categories=["line"])
    assert [column.kind for column in columns.used] == ["number", "category", "category"]
    assert Columns.infer({"dose": COUNT}).names == ("dose",)
    with pytest.raises(ValueError, match="lacks the column 'yaer'"):
        Columns.infer(table, use=["yaer"])


def test_an_answer_that_the_seed_lacked_is_no_error():
    columns = Columns.infer({"phone": ["Yes", "No"], "children": [0, 2]})
    raw = columns.encode({"phone": ["No service", "no"], "children": ["3+", "1"]})
    assert raw.tolist() == [[0.5, 3], [0, 1]]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("spell", [list, str, lambda vector: str(np.array(vector))])
def test_a_column_of_lists_is_a_vector_beside_the_others(frame, spell):
    table = frame({"shake": [spell([0.5, 2.0]), None, spell([3.0, -4.0])], "rpm": [9, 7, 8]})
    columns = Columns.infer(table)
    assert (columns.names, columns.fields) == (("shake[0]", "shake[1]", "rpm"), ("shake", "rpm"))
    expected = [[0.5, 2, 9], [np.nan, np.nan, 7], [3, -4, 8]]
    np.testing.assert_array_equal(columns.encode(table), expected)
    np.testing.assert_array_equal(Columns.numbered(3).encode(table), expected)


def test_a_list_of_numbers_as_text_is_a_vector_and_one_of_words_is_not():
    table = {"shake": [["0.5", "2"], ["3", "-4"]], "tags": [["a", "b"], ["c", "d"]]}
    assert Columns.infer(table).encode(table).tolist() == [[0.5, 2], [3, -4]]


def test_a_vector_of_another_length_names_its_cell():
    table = {"embedding": [[0.5] * 8, [0.5] * 7, [1.5] * 8]}
    with pytest.raises(CellError, match="row 1: column 'embedding' needs 8 numbers, not 7"):
        Columns.infer(table).encode(table)
