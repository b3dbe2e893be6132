"""The formats of machine learning's own tools, tables without a header, and vectors."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file

from cercano.columns import Column, Columns
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import chunks, limits
from cercano_connectors.tables.reading import stream_table
from cercano_connectors.tables.seeds import read_labelled

X = np.array([[0.5, 0, 2], [0, 1.5, 0], [0, 0, 0], [4.5, 0, -1]])
Y = np.array([1, 2, 1, 2])


@pytest.fixture(autouse=True, params=[False, True], ids=["whole", "in pieces"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param:
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 9)
        monkeypatch.setattr(limits, "BLOCK_CELLS", 12)


def saved(text):
    with open("table", "w") as file:  # noqa: PTH123
        file.write(text)
    return "table"


def streamed(path, columns, layout=None):
    """Each row's values, or what is wrong with it."""
    rows = []
    for block in stream_table(path, layout, columns.fields):
        raw, faults = block.raw(columns)
        rows += [faults.get(row, values) for row, values in enumerate(raw.tolist())]
    return rows


WEKA = """% A comment, with @data in it
@RELATION 'pump log'
@attribute 'oil temp' NUMERIC
@attribute\tline {10, 20}
@attribute seen date "yyyy-MM-dd"
@attribute state {'it\\'s fine', "worn, 50%"} % the class

@DATA
"""


@pytest.mark.parametrize(
    "rows",
    [
        "0,10,2026-01-01,'it\\'s fine'\n% note\n?, 20, '2026-01-02', \"worn, 50%\" % late\n",
        "0 10 2026-01-01 'it\\'s fine'\n?\t20\t2026-01-02\t'worn, 50\\%',{2}\n",
        "{2 2026-01-01}\n\n{0 ?, 1 20, 2 2026-01-02, 3 'worn, 50%'}, {0.5}",
    ],
)
def test_arff_dense_and_sparse(rows):
    seed = read_labelled(saved(WEKA + rows))
    assert seed.columns.used == (Column("oil temp"), Column("line", "category", ("10", "20")))
    np.testing.assert_array_equal(seed.raw, [[0, 0], [np.nan, 1]])
    assert seed.labels.tolist() == ["it's fine", "worn, 50%"]


def test_keel_names_its_output():
    header = "@relation r\n@attribute Kind{a b,c}\n@attribute u real [0.0, 9.0]\n"
    header += "@attribute v integer[1,9]\n@inputs u, v\n@outputs Kind\n@data\n"
    seed = read_labelled(saved(header + "a b, 1.5, 3\nc, <null>, 4\n"))
    np.testing.assert_array_equal(seed.raw, [[1.5, 3], [np.nan, 4]])
    assert seed.labels.tolist() == ["a b", "c"]


def test_a_bad_arff_row_spoils_only_itself():
    path = saved(WEKA + "1,10\n{7 1}\nhot,10,?,?\n2,10,?,?\n")
    assert streamed(path, Columns((Column("oil temp"),))) == [
        "the row has 2 cells, and the header has 4",
        "a sparse row needs pairs of an index below 4 and a value",
        "column 'oil temp' needs a number, not 'hot'",
        [2],
    ]


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_counts_from_zero_or_one(zero_based):
    dump_svmlight_file(X, Y, "seed", zero_based=zero_based, comment="pumps", query_id=Y)
    seed = read_labelled("seed")
    assert (seed.raw.tolist(), seed.labels.tolist()) == (X.tolist(), list("1212"))
    dump_svmlight_file(X[1:3, :2], Y[:2], "narrow", zero_based=zero_based)
    assert streamed("narrow", seed.columns) == X[1:3].tolist()


def test_a_libsvm_stream_may_have_bad_rows_new_indices_and_no_labels():
    columns = read_labelled(saved("+1 1:1 2:2\n-1 2:3\n")).columns
    rows = streamed(saved("1:5 9:1\n+1 2:1 1:1\n-1 2:x\n0 2:7 # note\n"), columns)
    assert [rows[0], rows[3]] == [[5, 0], [0, 7]]
    assert all("INDEX:VALUE" in fault for fault in rows[1:3])


def test_libsvm_indices_are_not_guessed_for_another_kind_of_model():
    assert streamed(saved("a 1:5 3:1\n"), Columns.numbered(3)) == [[5, 0, 1]]
    assert streamed(saved("a 0:5 1:1\n"), Columns.numbered(3)) == [[5, 1, 0]]
    with pytest.raises(ValueError, match="do not show their places"):
        streamed(saved("a 1:5 2:1\n"), Columns.numbered(3))


@pytest.mark.parametrize("label_first", [False, True])
@pytest.mark.parametrize("separator", [",", " ", "\t", ", "])
def test_a_table_without_a_header(separator, label_first):
    whole = np.column_stack([Y, X[:, ::-1]] if label_first else [X, Y])
    features = whole[:, 1:] if label_first else X
    np.savetxt("seed", whole, "%g", separator)
    np.savetxt("stream", features, delimiter=separator)
    seed = read_labelled("seed")
    assert (seed.raw.tolist(), seed.labels.tolist()) == (features.tolist(), list("1212"))
    assert streamed("seed", seed.columns) == streamed("stream", seed.columns) == features.tolist()


def test_a_stream_without_a_header_has_the_columns_that_its_seed_left_out():
    rows = [f"{'ab'[n % 2]},{n + 1},{n * n / 2}" for n in range(8)]
    columns = read_labelled(saved("\n".join(rows))).columns
    assert columns.left_out == {"x0": "the label", "x1": "a row counter"}
    assert streamed(saved("9,1.5\n"), columns) == streamed(saved("a,9,1.5\n"), columns) == [[1.5]]
    with pytest.raises(ValueError, match="5 columns and no header"):
        streamed(saved("1,2,3,4,5.5\n"), columns)


def test_words_alone_are_data_if_they_recur_and_the_user_may_say_otherwise():
    path = saved("low,red,ok\nhigh,red,bad\nlow,blue,ok\nhigh,blue,bad\n")
    assert read_labelled(path).labels.tolist() == ["ok", "bad"] * 2
    assert len(read_labelled(path, Layout(header=True, label_column="ok")).labels) == 3
    path = saved("low,red,ok\nhigh,blue,bad\n")
    assert read_labelled(path, Layout(header=False)).labels.tolist() == ["ok", "bad"]


def test_a_workbook_without_a_header():
    pd.DataFrame(X).assign(y=Y).to_excel("seed.xlsx", header=False, index=False, startcol=2)
    seed = read_labelled("seed.xlsx")
    assert (seed.raw.tolist(), seed.labels.tolist()) == (X.tolist(), list("1212"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "content",
    [
        {"X": X.astype("float16"), "y": Y, "classes": np.array(["a", "b"]), "version": 3},
        {"arr_0": np.asfortranarray(X), "arr_1": Y.astype("S")},
        {"embedding": X[:, :2], "rpm": X[:, 2].astype(">f4"), "label": Y.astype(str)},
        {"images": X.reshape(4, 3, 1), "y": Y[:, None], "ids": np.array(list("abcd"))},
    ],
)
def test_npz(save, content):
    save("seed.npz", **content)
    seed = read_labelled("seed.npz")
    assert (seed.raw.tolist(), seed.labels.tolist()) == (X.tolist(), list("1212"))
    assert seed.ids == (list("abcd") if "ids" in content else None)
    np.save("stream.npy", X)
    assert streamed("stream.npy", seed.columns) == X.tolist()


def test_npy_with_its_labels():
    np.save("plain.npy", np.column_stack([X, Y]))
    np.save("named.npy", pd.DataFrame(X).add_prefix("v").assign(label=Y).to_records(index=False))
    for seed in map(read_labelled, ["plain.npy", "named.npy"]):
        assert (seed.raw.tolist(), seed.labels.tolist()) == (X.tolist(), list("1212"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"X": X, "y": Y.astype(object)}, "array 'y', holds pickled objects"),
        ({"train": X, "test": X[:2]}, r"not one table: train \(4, 3\), test \(2, 3\)"),
        ({"data": X[0], "shape": Y, "format": np.array(b"csr")}, "SciPy sparse matrix"),
    ],
)
def test_an_npz_that_is_no_table_says_why(content, message):
    np.savez("seed.npz", **content)
    with pytest.raises(ValueError, match=message):
        read_labelled("seed.npz")


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.to_csv("table", index=False),
        lambda frame: frame.assign(embedding=list(X)).to_csv("table", index=False),
        lambda frame: frame.to_json("table", orient="records", lines=True),
        lambda frame: frame.to_parquet("table"),
        lambda frame: frame.to_feather("table"),
    ],
)
def test_a_vector_beside_other_columns(write):
    write(pd.DataFrame({"channel": ["chat", "mail"] * 2, "embedding": X.tolist(), "label": Y}))
    seed, expected = read_labelled("table"), np.column_stack([Y - 1, X]).tolist()
    assert (seed.columns.fields, seed.raw.tolist()) == (("channel", "embedding"), expected)
    assert streamed("table", seed.columns) == expected
    assert streamed("table", Columns.numbered(3), Layout(ignore=("channel",))) == X.tolist()


def test_a_bad_vector_spoils_only_its_row():
    columns = Columns.infer({"v": [[1, 2], [3, 4]]})
    assert streamed(saved('id,v\na,"[1,2]"\nb,[1]\nc,"[1,x]"\n'), columns) == [
        [1, 2],
        "column 'v' needs 2 numbers, not 1",
        "column 'v' needs a list of numbers, not '[1,x]'",
    ]


def test_pythons_nan_is_a_gap_in_json_lines():
    records = [{"id": "a", "x": np.nan, "label": 1}, {"id": "b", "x": 2, "label": 1}]
    records.append({"x": 3, "label": np.nan})
    seed = read_labelled(saved("\n".join(map(json.dumps, records))))
    np.testing.assert_array_equal(seed.raw, [[np.nan], [2]])
    assert seed.ids == ["a", "b"]
    assert len(seed.unlabelled) == 1


def test_settings_overrule_what_a_column_is_taken_for():
    path = saved("Year,line,label\n" + "".join(f"{2000 + n},{n % 3},{n % 2}\n" for n in range(9)))
    assert read_labelled(path).columns.used == (Column("line"),)
    columns = read_labelled(path, Layout(use=("year",), categories=("line",))).columns
    assert columns.used == (Column("Year"), Column("line", "category", ("0", "1", "2")))


def as_arff(matrix, sparse):
    names = "".join(f"@attribute x{place} real\n" for place in range(matrix.shape[1]))
    dense = (",".join(map(repr, row)) for row in matrix.tolist())
    pairs = (",".join(f"{at} {x!r}" for at, x in enumerate(row) if x) for row in matrix.tolist())
    return f"@relation r\n{names}@data\n" + "\n".join(
        map("{{{}}}".format, pairs) if sparse else dense
    )


def test_any_matrix_comes_back_from_each_format():
    @settings(derandomize=True, deadline=None, max_examples=25, database=None)
    @given(arrays(float, (5, 3), elements=st.just(0.0) | st.floats(-1e30, 1e30)))
    def check(matrix):
        np.savetxt(text := io.StringIO(), matrix)
        for content in (text.getvalue(), as_arff(matrix, False), as_arff(matrix, True)):
            assert streamed(saved(content), Columns.numbered(3)) == matrix.tolist()

    check()


def test_keel_rows_without_their_header_keep_their_mark_for_a_gap():
    seed = read_labelled(saved("1.5, 3, a\n<null>, 4, b\n2.5, 9, a\n"))
    np.testing.assert_array_equal(seed.raw, [[1.5, 3], [np.nan, 4], [2.5, 9]])
