import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano.columns import Column, Columns
from cercano_connectors.codecs import Decoder

COLUMNS = Columns((Column("temp"), Column("rpm")))
ROW = {"id": 7, "temp": 21.5, "rpm": 900, "label": "worn"}
PRICE = {"field": "temp", "name": "org.apache.kafka.connect.data.Decimal"}
ROW_SCHEMA = {"type": "struct", "fields": [PRICE | {"parameters": {"scale": "2"}}]}
CHANGE_SCHEMA = {"type": "struct", "fields": [ROW_SCHEMA | {"field": "after"}]}


def change(op, after=None):
    return {"before": ROW | {"rpm": 1}, "after": after, "source": {"db": "plant"}, "op": op}


def encoded(*records):
    return [json.dumps(record).encode() for record in records]


@pytest.mark.parametrize(
    "record",
    [
        {"schema": ROW_SCHEMA, "payload": ROW},
        {"schema": None, "payload": ROW},
        {"schema": ROW_SCHEMA, "payload": ROW | {"temp": "CGY="}},
        *(change(op, ROW) for op in "cru"),
        change("c", json.dumps(ROW)),
        change("c", ROW | {"temp": {"scale": 2, "value": "CGY="}}),
        {"schema": CHANGE_SCHEMA, "payload": change("u", ROW | {"temp": "CGY="})},
        ROW | change("d") | {"schema": "mine", "payload": None},
    ],
)
def test_the_sample_is_the_row_inside(record):
    samples = Decoder(COLUMNS).samples(encoded(record))
    assert (samples.raw.tolist(), samples.ids) == ([[21.5, 900]], [7])
    (label,) = Decoder(COLUMNS).feedback(encoded(record)).labels
    assert (label.label, label.id, label.raw.tolist()) == ("worn", 7, [21.5, 900])


@pytest.mark.parametrize(
    "record",
    [
        change("d"),
        {"op": "t", "source": {}},
        {"schema": CHANGE_SCHEMA, "payload": change("d")},
        {"schema": None, "payload": None},
    ],
)
def test_a_delete_is_passed_over(record):
    decoder = Decoder(COLUMNS, allow_missing=True)
    samples, feedback = decoder.samples(encoded(record)), decoder.feedback(encoded(record))
    assert (samples.tombstones, samples.dead, samples.ids) == ([0], {}, [])
    assert (feedback.tombstones, feedback.dead, feedback.labels) == ([0], {}, [])
    assert [bad.index for bad in decoder.samples(encoded([ROW, record])).invalid] == [1]


@pytest.mark.parametrize("prefix", ["", "payload."])
def test_names_may_still_lead_through_the_envelope(prefix):
    decoder = Decoder(
        Columns((Column(f"{prefix}temp"), Column("payload.rpm"))), id_field="payload.id"
    )
    samples = decoder.samples(encoded({"schema": {}, "payload": ROW}))
    assert (samples.raw.tolist(), samples.ids) == ([[21.5, 900]], [7])


KEYS = ["schema", "payload", "op", "after", "fields", "field", "name", "scale", "value", "temp"]
LEAVES = st.sampled_from([None, 1, 10**30, "c", "d", "CGY=", "{", PRICE, ROW, ROW_SCHEMA])
TREES = st.recursive(LEAVES, lambda x: st.lists(x) | st.dictionaries(st.sampled_from(KEYS), x))


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(TREES, TREES)
def test_any_envelope_is_answered_passed_over_or_dead(schema, payload):
    samples = Decoder(COLUMNS).samples(encoded({"schema": schema, "payload": payload}))
    assert [*samples.records, *samples.tombstones, *samples.dead] == [0]
