"""Each form of a sample, and each way in which one can be bad."""

import base64
import json
import math

import numpy as np
import pytest

from cercano.columns import Column, Columns
from cercano_connectors.codecs import Decoder, limits, named_features

NUMBERS = Columns((Column("temp"), Column("rpm")))
MIXED = Columns(
    (Column("motor.temp"), Column("on", "boolean"), Column("site", "category", ("3", "north")))
)
GOOD = b'{"temp": 1, "rpm": 2}'


def packed(*numbers):
    return b'{"features": "%b"}' % base64.b64encode(np.array(numbers, "<f4").tobytes())


def with_extra(extra):
    return b'{"temp": 21.5, "rpm": 900, "extra": %b}' % extra


@pytest.mark.parametrize(
    "value",
    [
        b'{"temp": 21.5, "rpm": 900}',
        b'{"rpm": 9e2, "note": {"a": [1]}, "temp": 21.5}',
        b'{"features": [21.5, 900]}',
        b'{"features": [21.5, 900], "temp": 7}',
        b'{"features": [0, 0], "temp": 21.5, "rpm": 900}',
        b'{"features": {"rpm": 900, "temp": 21.5}}',
        b'\xef\xbb\xbf \r\n{"temp": 21.5, "rpm": 900}\r\n',
        b'{"t\\u0065mp": 21.5, "rpm": 900}',
        packed(21.5, 900),
        with_extra(b"NaN"),
        with_extra('"año"'.encode()),
        with_extra(b'"\\"%b"' % (b"[" * 500)),
        with_extra(b"[" * 63 + b"]" * 63),
    ],
)
def test_every_form_gives_the_same_row(value):
    assert Decoder(NUMBERS).samples([value]).raw.tolist() == [[21.5, 900.0]]


@pytest.mark.parametrize(
    ("sample", "row"),
    [
        ({"motor": {"temp": 1}, "on": True, "site": "north"}, [1, 1, 1]),
        ({"motor.temp": 1, "on": 0, "site": " north "}, [1, 0, 1]),
        ({"motor.temp": 1, "motor": {"temp": 2}, "on": "Yes", "site": 3}, [1, 1, 0]),
        ({"features": [1, False, 3.0]}, [1, 0, 0]),
        ({"features": [1, False, "east"]}, [1, 0, -1]),
    ],
)
def test_nested_names_booleans_and_categories(sample, row):
    assert Decoder(MIXED).samples([json.dumps(sample).encode()]).raw.tolist() == [row]


def test_a_record_gives_the_row_that_a_table_gives():
    table = {
        "motor.temp": [1.5, None, -3, 4, 5],
        "on": [True, "NO", None, 1, " yes"],
        "site": ["NORTH", 3.0, " ", "east", None],
    }
    rows = zip(*table.values(), strict=True)
    values = [json.dumps(dict(zip(table, row, strict=True))).encode() for row in rows]
    raw = Decoder(MIXED, allow_missing=True).samples(values).raw
    np.testing.assert_array_equal(raw, MIXED.encode(table))


def test_columns_named_after_the_vector_field():
    decoder = Decoder(Columns((Column("features.0"), Column("features.1"))))
    values = [b'{"features": [5, 6]}', b'{"features": {"0": 5, "1": 6}}']
    assert decoder.samples(values).raw.tolist() == [[5, 6]] * 2


BAD_RECORDS = [
    (b"", "empty", "empty"),
    (b" \n", "empty", "empty"),
    (b'{"temp": 1, "rpm": ', "broken_json", "column 20"),
    (GOOD + GOOD, "broken_json", "Extra data"),
    (b"[" + GOOD, "broken_json", "delimiter"),
    (with_extra(b'"\xff"'), "invalid_utf8", "byte 37"),
    (GOOD.decode().encode("utf-16"), "invalid_utf8", "byte 0"),
    (b"[" * 100_000, "too_deep", "64"),
    (with_extra(b"[" * 64 + b"]" * 64), "too_deep", "64"),
    (with_extra(b'"%b"' % (b"x" * limits.MAX_INPUT_BYTES)), "too_large", "8,388,608"),
    (b"[%b]" % b",".join([GOOD] * 1001), "too_many_samples", "1,001"),
    (b"42", "not_an_object", "42"),
    (b"[21.5, 900]", "not_an_object", '{"features": [...]}'),
    (b"[[NaN, 900]]", "not_an_object", "no object"),
    (b"null", "not_an_object", "None"),
    (b'{"temp": 1}', "missing_feature", "'rpm'"),
    (b'{"temp": 1, "rpm": null}', "missing_feature", "'rpm'"),
    (b"{}", "missing_feature", "'features'"),
    (b'{"features": [1, 2, 3]}', "wrong_width", "expected 2 features, not 3"),
    (packed(1, 2, 3), "wrong_width", "8 bytes"),
    (b'{"features": "not base64!"}', "wrong_type", "base64"),
    (b'{"features": 7}', "wrong_type", "list"),
    (b'{"temp": "21.5", "rpm": 2}', "wrong_type", "'temp' needs a number"),
    (b'{"temp": "", "rpm": 2}', "wrong_type", "'temp'"),
    (b'{"temp": true, "rpm": 2}', "wrong_type", "'temp'"),
    (b'{"temp": 1, "rpm": NaN}', "not_a_number", "'rpm'"),
    (packed(1, math.nan), "not_a_number", "'rpm'"),
    (b'{"features": "AAAAAAEAgH8="}', "not_a_number", "'rpm'"),  # a signalling NaN
    (b'{"temp": 1e39, "rpm": 2}', "out_of_range", "1e+39"),
    (b'{"temp": 1e999, "rpm": 2}', "out_of_range", "infinite"),
    (b'{"temp": -Infinity, "rpm": 2}', "out_of_range", "infinite"),
    (b'{"temp": %b, "rpm": 2}' % (b"9" * 400), "out_of_range", "'temp'"),
    (b'{"temp": %b, "rpm": 2}' % (b"9" * 9000), "out_of_range", "digits"),
    (b'{"id": [1], "temp": 1, "rpm": 2}', "bad_id", "[1]"),
    (b'{"id": "\\ud800", "temp": 1, "rpm": 2}', "bad_id", "Unicode"),
    (b'{"id": "%b", "temp": 1, "rpm": 2}' % (b"x" * 257), "bad_id", "256"),
    (b'{"id": "%b", "temp": 1, "rpm": 2}' % (b"\\u0000" * 43), "bad_id", "256"),
    (b"\x00\x00\x00\x00\x07" + GOOD, "unknown_schema", "no registry"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("value", "cause", "hint"), BAD_RECORDS, ids=range(len(BAD_RECORDS)))
def test_a_bad_record_is_dead_with_its_cause_and_spares_the_rest(value, cause, hint):
    samples = Decoder(NUMBERS).samples([GOOD, value, None, GOOD])
    assert samples.dead.keys() == {1}
    assert samples.dead[1].cause == cause
    assert hint in samples.dead[1].detail
    assert samples.tombstones == [2]
    assert samples.records.tolist() == [0, 3]
    assert samples.raw.tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize("identity", ["a1", "x" * 256, "ñ", 7, 2**64 + 1, None])
def test_an_id_comes_back_as_sent(identity):
    value = json.dumps({"serial": identity, "features": [1, 2]}).encode()
    assert Decoder(NUMBERS, id_field="serial").samples([value]).ids == [identity]


def test_a_bad_sample_in_an_array_keeps_its_place():
    array = b'[{"id": 1, "temp": NaN, "rpm": 2}, 5, {"id": 3, "features": [3, 4]}]'
    samples = Decoder(NUMBERS).samples([b"[]", array, GOOD])
    assert Decoder(NUMBERS).samples([b"[\n 5,\n %b\n]" % GOOD]).indices.tolist() == [1]
    assert samples.arrays == {0: 0, 1: 3}
    assert [(bad.record, bad.index, bad.id, bad.fault.cause) for bad in samples.invalid] == [
        (1, 0, 1, "not_a_number"),
        (1, 1, None, "not_an_object"),
    ]
    assert samples.ids == [3, None]
    assert [samples.row(1, 2), samples.row(2, 0)] == [0, 1]
    assert [samples.row(1, 0), samples.row(1, 3), samples.row(9, 0)] == [None] * 3


def test_gaps_pass_when_allowed_but_not_a_sample_of_nothing():
    values = [b'{"temp": 1}', b'{"features": [null, 2]}', b'{"temp": NaN, "rpm": 2}', b'{"a": 1}']
    samples = Decoder(NUMBERS, allow_missing=True).samples(values)
    np.testing.assert_array_equal(samples.raw, [[1, np.nan], [np.nan, 2], [np.nan, 2]])
    assert samples.dead[3].cause == "missing_feature"


def test_only_the_expected_embedding_version_passes():
    tags = [{"embedding_version": tag} for tag in ("2", 2, "1")] + [{}]
    values = [json.dumps({"features": [1, 2]} | tag).encode() for tag in tags]
    dead = Decoder(NUMBERS, embedding_version="2").samples(values).dead
    assert {record: fault.cause for record, fault in dead.items()} == dict.fromkeys(
        (2, 3), "embedding_version"
    )
    assert not Decoder(NUMBERS).samples(values).dead


def test_a_key_or_headers_that_leave_no_room_for_an_answer():
    huge = b"x" * (limits.MAX_ENVELOPE_BYTES + 1)
    decoder = Decoder(NUMBERS)
    assert decoder.samples([GOOD] * 2, [None, huge]).dead[1].cause == "too_large"
    assert decoder.samples([GOOD] * 2, None, [[("trace", huge)], None]).dead.keys() == {0}


def test_an_empty_batch():
    assert Decoder(NUMBERS).samples([]).raw.shape == (0, 2)


TICKETS = Columns.infer({"channel": ["mail", "chat"], "text.vector": [[0.5, 1], [2, 3]]})


@pytest.mark.parametrize(
    "fields",
    [
        {"channel": "mail", "text": {"vector": [1, 2]}},
        {"channel": "mail", "text.vector": "AACAPwAAAEA="},
        {"channel": "mail", "text.vector": "[1, 2]"},
        {"features": {"channel": "mail", "text.vector[0]": 1, "text.vector[1]": 2}},
        {"features": ["mail", 1, 2]},
    ],
)
def test_a_vector_beside_other_columns(fields):
    assert Decoder(TICKETS).samples([json.dumps(fields).encode()]).raw.tolist() == [[1, 1, 2]]


def test_a_bad_vector_is_named_as_a_whole():
    dead = Decoder(TICKETS).samples([b'{"channel": "mail"}', b'{"text.vector": [1]}']).dead
    assert dead[0].detail == "no value for 'text.vector'"
    assert dead[1].cause == "wrong_width"


def test_dots_lead_to_the_id():
    decoder = Decoder(Columns((Column("rpm"),)), id_field="meta.id")
    values = [b'{"rpm": 1, "meta": {"id": "a"}}', b'{"rpm": 1, "meta.id": 7}', b'{"rpm": 1}']
    assert decoder.samples(values).ids == ["a", 7, None]


def test_a_third_answer_to_yes_or_no_comes_back_from_a_review():
    columns = Columns.infer({"phone": ["Yes", "No"]})
    raw = Decoder(columns).samples([b'{"phone": "No service"}']).raw
    again = Decoder(columns).samples([json.dumps(named_features(columns, raw)[0]).encode()]).raw
    assert raw.tolist() == again.tolist() == [[0.5]]
