"""Avro and JSON Schema values, as confluent-kafka's own serializers frame them."""

import io
import json
import random
import uuid
from decimal import Decimal

import fastavro
import numpy as np
import pytest
from confluent_kafka import schema_registry as confluent
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from cercano.columns import Column, Columns
from cercano_connectors.codecs import Decoder, RegistryUnavailable, SchemaRegistry
from tests.connectors.codecs.registry_stand_in import RegistryStandIn

COLUMNS = Columns((Column("motor.temp"), Column("rpm")))
SAMPLE = {"id": "a1", "motor": {"temp": 21.5}, "rpm": 900, "label": "worn"}


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


MOTOR = record("Motor", temp="double")
READING = record("Reading", id="string", motor=MOTOR, rpm=["null", "long"], label="string")


@pytest.fixture
def registry():
    stand_in = RegistryStandIn()
    yield stand_in
    stand_in.stop()


@pytest.fixture
def decoder(registry):
    return Decoder(COLUMNS, registry=SchemaRegistry(registry.url))


def serialize(registry, schema, sample, serializer=AvroSerializer, **conf):
    client = confluent.SchemaRegistryClient({"url": registry.url})
    conf["subject.name.strategy"] = confluent.topic_subject_name_strategy
    context = SerializationContext("in", MessageField.VALUE, [])
    text = schema if isinstance(schema, confluent.Schema) else json.dumps(schema)
    value = serializer(schema_registry_client=client, schema_str=text, conf=conf)(sample, context)
    return value, context.headers


def frame(registry, schema, payload, **details):
    number = registry.register("any", {"schema": json.dumps(schema), **details})["id"]
    return b"\x00" + number.to_bytes(4) + payload


@pytest.mark.parametrize(
    "id_form", [confluent.prefix_schema_id_serializer, confluent.header_schema_id_serializer]
)
@pytest.mark.parametrize(
    ("serializer", "schema"),
    [(AvroSerializer, READING), (JSONSerializer, {"title": "Reading", "type": "object"})],
)
def test_each_format_in_each_framing(registry, decoder, serializer, schema, id_form):
    value, headers = serialize(
        registry, schema, SAMPLE, serializer, **{"schema.id.serializer": id_form}
    )
    registry.look_ups = 0
    samples = decoder.samples([value, json.dumps(SAMPLE).encode()], None, [headers, None])
    assert (samples.raw.tolist(), samples.ids) == ([[21.5, 900]] * 2, ["a1"] * 2)
    assert decoder.feedback([value], [headers]).labels[0].label == "worn"
    assert registry.look_ups == 1


def test_avro_that_starts_like_json_is_still_avro(registry, decoder):
    in_header = {"schema.id.serializer": confluent.header_schema_id_serializer}
    schema = record("R", rpm="long", motor=record("M", temp="long"))
    value, headers = serialize(registry, schema, {"rpm": -62, "motor": {"temp": 1}}, **in_header)
    assert value.startswith(b"{")
    assert decoder.samples([value], None, [headers]).raw.tolist() == [[1, -62]]


def test_an_avro_array_of_samples_with_a_referenced_schema(registry, decoder):
    registry.register("a/motor", {"schema": json.dumps(MOTOR)})
    text = json.dumps({"type": "array", "items": record("R", motor="Motor", rpm=["null", "int"])})
    schema = confluent.Schema(text, "AVRO", [confluent.SchemaReference("Motor", "a/motor", 1)])
    value, _ = serialize(registry, schema, [SAMPLE | {"rpm": None}, SAMPLE])
    samples = decoder.samples([value])
    assert samples.raw.tolist() == [[21.5, 900]]
    assert samples.invalid[0].fault.cause == "missing_feature"


def test_avro_bytes_decimals_and_uuids(registry, decoder):
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 1}
    schema = record(
        "R",
        id={"type": "string", "logicalType": "uuid"},
        features=["bytes", {"type": "array", "items": decimal}],
    )
    identity = uuid.UUID(int=5)
    vectors = [np.array([21.5, 900], "<f4").tobytes(), [Decimal("21.5"), Decimal("900.0")]]
    values = [serialize(registry, schema, {"id": identity, "features": v})[0] for v in vectors]
    samples = decoder.samples(values)
    assert (samples.raw.tolist(), samples.ids) == ([[21.5, 900]] * 2, [str(identity)] * 2)


def doubling(levels):
    """Each level holds the one below twice, so that no bytes make 2 ** levels values."""
    schema = record("L0")
    for level in range(1, levels):
        schema = record(f"L{level}", left=schema, right=f"L{level - 1}")
    return schema


@pytest.mark.parametrize(
    ("schema", "payload", "cause"),
    [
        (READING, b"\x04a1", "broken_avro"),
        (MOTOR, bytes(9), "broken_avro"),
        (record("R", a="bytes"), b"\xfe" + b"\xff" * 7 + b"\x7f", "broken_avro"),
        (record("Chain", next=["null", "Chain"]), b"\x02" * 100_000, "unsupported_schema"),
        ({"type": "array", "items": "null"}, b"\xfe" + b"\xff" * 7 + b"\x01", "unsupported_schema"),
        (doubling(50), b"", "unsupported_schema"),
        ({"type": "nonsense"}, b"", "unsupported_schema"),
        ("long", b"\x02", "not_an_object"),
        ("bytes", b"\x08\xff[[[", "not_an_object"),
        ({"type": "array", "items": "int"}, b"\xd2\x0f" + bytes(1002), "too_many_samples"),
    ],
    ids=range(10),
)
def test_bad_avro_is_dead(registry, decoder, schema, payload, cause):
    assert decoder.samples([frame(registry, schema, payload)]).dead[0].cause == cause


def test_mangled_avro_is_answered_or_dead(registry, decoder):
    value, _ = serialize(registry, READING, SAMPLE)
    generator = random.Random(0)
    places = [generator.randrange(5, len(value)) for _ in range(3000)]
    values = [value[:at] + generator.randbytes(at % 3) + value[at + 1 :] for at in places]
    samples = decoder.samples(values)
    assert samples.dead and samples.ids
    assert sorted([*samples.dead, *samples.records]) == list(range(len(values)))


@pytest.mark.parametrize("kind", ["PROTOBUF", "THRIFT"])
def test_a_schema_that_cannot_be_read_is_named(registry, decoder, kind):
    fault = decoder.samples([frame(registry, "", b"\x00", schemaType=kind)]).dead[0]
    assert fault.cause == "unsupported_schema" and kind in fault.detail.upper()


def written(schema, sample):
    payload = io.BytesIO()
    fastavro.schemaless_writer(payload, schema, sample)
    return payload.getvalue()


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("string", {"default": None}, "x"),
        ("bytes", {"logicalType": "decimal", "precision": 2, "scale": 5}, b"\x01"),
        ("bytes", {"logicalType": "decimal"}, b"\x01"),
        ("long", {"logicalType": "timestamp-millis"}, 2**63 - 1),
        ("int", {"logicalType": "date"}, -(2**31)),
        ("long", {"logicalType": "time-micros"}, -1),
        ("string", {"logicalType": "uuid"}, ""),
    ],
)
def test_a_field_that_is_no_feature_spoils_no_valid_value(registry, decoder, kind, field, value):
    declared = record("R", motor=MOTOR, rpm="long", other={"type": kind, **field})
    declared["fields"][-1] |= field
    payload = written(record("R", motor=MOTOR, rpm="long", other=kind), SAMPLE | {"other": value})
    assert decoder.samples([frame(registry, declared, payload)]).raw.tolist() == [[21.5, 900]]


def test_a_whole_decimal_is_an_id_or_a_label(registry, decoder):
    whole = {"type": "bytes", "logicalType": "decimal", "precision": 20}
    schema = record("R", id=whole, motor=MOTOR, rpm="long", label=whole)
    value, _ = serialize(registry, schema, SAMPLE | {"id": Decimal(10**19), "label": Decimal(3)})
    assert json.dumps(decoder.samples([value]).ids) == f"[{10**19}]"
    assert json.dumps(decoder.feedback([value]).labels[0].label) == "3"


def test_debezium_in_avro(registry, decoder):
    unscaled = record("VariableScaleDecimal", scale="int", value="bytes")
    row = record("Value", id="int", motor=record("M", temp=unscaled), rpm="long")
    schema = record("Envelope", before=["null", row], after=["null", "Value"], op="string")
    sample = {"id": 7, "motor": {"temp": {"scale": 1, "value": b"\x00\xd7"}}, "rpm": 900}
    changes = [
        {"before": sample | {"rpm": 1}, "after": sample, "op": "u"},
        {"before": sample, "after": None, "op": "d"},
    ]
    samples = decoder.samples([serialize(registry, schema, change)[0] for change in changes])
    assert (samples.raw.tolist(), samples.ids) == ([[21.5, 900]], [7])
    assert (samples.tombstones, samples.dead) == ([1], {})


def test_the_topic_leads_to_a_schema_and_its_references_in_another_context(registry):
    registry.register("motor", {"schema": json.dumps(record("Motor", temp="string"))})
    registry.register(":.plant:motor", {"schema": json.dumps(MOTOR)})
    schema = {
        "schema": json.dumps(record("R", motor="Motor", rpm="long", label="string")),
        "references": [{"name": "Motor", "subject": "motor", "version": 1}],
    }
    number = registry.register(":.plant:in-value", schema)["id"]
    payload = written(record("R", motor=MOTOR, rpm="long", label="string"), SAMPLE)
    value = b"\x00" + number.to_bytes(4) + payload
    decoder = Decoder(COLUMNS, registry=SchemaRegistry(registry.url), topic="in")
    assert decoder.samples([value]).raw.tolist() == [[21.5, 900]]
    assert decoder.feedback([value], None, "other").dead[0].cause == "unknown_schema"


def test_an_unknown_schema_is_asked_for_once_a_batch(registry, decoder):
    value = b"\x00\x00\x00\x00\x01" + json.dumps(SAMPLE).encode()
    assert [fault.cause for fault in decoder.samples([value] * 3).dead.values()] == [
        "unknown_schema"
    ] * 3
    assert registry.look_ups == 1
    registry.register("late", {"schema": "{}", "schemaType": "JSON"})
    assert not decoder.samples([value]).dead


@pytest.mark.parametrize(
    "failure",
    [(500, {"error_code": 50001}), (403, {}), (404, {"error_code": 404}), (404, "?"), (200, "hi")],
)
def test_a_failing_registry_makes_no_dead_letter(registry, decoder, failure):
    value, _ = serialize(registry, READING, SAMPLE)
    registry.failure = failure
    with pytest.raises(RegistryUnavailable, match=registry.url):
        decoder.samples([value])
    registry.failure = None
    assert decoder.samples([value]).ids == ["a1"]


def test_a_registry_that_is_down_stops_only_new_schemas(registry, decoder):
    known, new = serialize(registry, READING, SAMPLE)[0], frame(registry, MOTOR, bytes(8))
    decoder.samples([known])
    registry.stop()
    assert decoder.samples([known]).ids == ["a1"]
    with pytest.raises(RegistryUnavailable, match="cannot be reached"):
        decoder.samples([known, new])


def test_credentials_are_sent_and_never_shown(registry):
    value, _ = serialize(registry, READING, SAMPLE)
    with_password = registry.url.replace("//", "//ana:s3cret@")
    for authorization, client in [
        ("Basic YW5hOnMzY3JldA==", SchemaRegistry(with_password)),
        ("Basic YW5hOnMzY3JldA==", SchemaRegistry(registry.url, user="ana", password="s3cret")),
        ("Bearer t0ken", SchemaRegistry(registry.url, token="t0ken\n")),
    ]:
        registry.authorization = authorization
        assert Decoder(COLUMNS, registry=client).samples([value]).ids == ["a1"]
    with pytest.raises(RegistryUnavailable, match="401") as refusal:
        Decoder(COLUMNS, registry=SchemaRegistry(with_password)).samples([value])
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("answer", [(404, {"error_code": 404}), (404, "Not Found"), (405, "")])
def test_a_guid_is_unknown_to_a_registry_that_lacks_the_route(registry, decoder, answer):
    registry.without_guids = answer
    samples = decoder.samples([b"\x01" + bytes(range(16)), json.dumps(SAMPLE).encode()])
    assert (samples.dead[0].cause, samples.ids) == ("unknown_schema", ["a1"])


@pytest.mark.parametrize(
    ("user", "header"), [("ana", "Basic YW5hOnMzY3JldA=="), (None, "Bearer s3cret")]
)
def test_a_rotated_secret_is_read_again(registry, tmp_path, user, header):
    value, _ = serialize(registry, READING, SAMPLE)
    (file := tmp_path / "secret").write_text("old\nlines\n")
    decoder = Decoder(COLUMNS, registry=SchemaRegistry(registry.url, user=user, secret_file=file))
    registry.authorization = header
    with pytest.raises(RegistryUnavailable) as refusal:
        decoder.samples([value])
    assert "lines" not in str(refusal.value)
    file.write_text("s3cret\n")
    assert decoder.samples([value]).ids == ["a1"]
