"""Small files that stand for a great deal are refused, or read in bounded memory."""

import gzip
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import limits
from cercano_connectors.tables.reading import read_table, stream_table

MEGABYTE = "x" * 2**20


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A lower limit lets the files be quick to make."""
    monkeypatch.setattr(limits, "_BYTES_FOR_ANY_FILE", 128 * 2**20)
    return tmp_path / "table"


def peak_of_streaming(path):
    rows, peak, before = 0, 0, pa.total_allocated_bytes()
    for block in stream_table(path):
        rows, peak = rows + len(block), max(peak, pa.total_allocated_bytes() - before)
    return rows, peak


def spanning_ods(path):
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table"))
    cell = 'table:number-columns-repeated="900" office:value-type="float" office:value="1"'
    row = f'<table:table-row table:number-rows-repeated="100000"><table:table-cell {cell}/>'
    table = f'<table:table table:name="a">{row}</table:table-row></table:table>'
    body = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{body}</office:document-content>"
        )


def repeating_xlsx(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 10_000)


def repeating_parquet(path, rows=300):
    note = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [MEGABYTE])
    table = pa.table({"x": np.ones(rows), "note": note})
    pyarrow.parquet.write_table(
        table, path, compression="zstd", store_schema=False, dictionary_pagesize_limit=2**22
    )


def long_list_parquet(path):
    zeros = pa.ListArray.from_arrays([0, 20_000_000], np.zeros(20_000_000, bool))
    pyarrow.parquet.write_table(pa.table({"x": zeros}), path, compression="zstd")


def squeezed_feather(path):
    table = pa.table({"x": np.zeros(20_000_000)})
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table)


def sparse_libsvm(path):
    path.write_text("a 90000:1\n" * 1000)


def boastful_npy(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": True, "shape": (10**9, 10)}
        np.lib.format.write_array_header_1_0(file, header)


@pytest.mark.parametrize(
    "write",
    [
        spanning_ods,
        repeating_xlsx,
        repeating_parquet,
        long_list_parquet,
        squeezed_feather,
        sparse_libsvm,
        boastful_npy,
    ],
)
def test_a_small_file_that_would_fill_the_memory_is_refused(path, write):
    write(path)
    assert path.stat().st_size < 200_000
    with pytest.raises(ValueError, match=r"unpacks to over 1\d\d MiB, the limit for its size"):
        read_table(path)


def test_a_long_text_that_nobody_needs_is_never_spelled_out(path):
    repeating_parquet(path, rows=2000)
    rows, peak = peak_of_streaming(path)
    assert rows == 2000 and peak < 20 * 2**20
    assert read_table(path, Layout(ignore=("note",))).columns().names == ("x",)


def test_texts_that_share_their_start_come_a_few_at_a_time(path):
    notes = pa.chunked_array([["short"] * 100, *[pa.array([MEGABYTE] * 10)] * 40])
    prefixed = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pyarrow.parquet.write_table(pa.table({"note": notes}), path, **prefixed)
    rows, peak = peak_of_streaming(path)
    assert rows == 500 and peak < 300 * 2**20


@pytest.mark.parametrize(("line", "count", "kept"), [("", 100_000, 0), ("1", 4000, 4000)])
def test_short_lines_under_a_wide_header_take_little_room(path, line, count, kept):
    header = ",".join(["label", *(f"c{place}" for place in range(5000))])
    path.write_bytes(
        gzip.compress("\n".join([header, *[line] * count, "2," * 5000 + "2"]).encode())
    )
    rows, peak = peak_of_streaming(path)
    assert rows == kept + 1 and peak < 50 * 2**20


def test_too_many_columns_are_refused(path):
    path.write_text("a 2000000000:1\n")
    with pytest.raises(ValueError, match="columns, and the limit is 100,000"):
        read_table(path)
