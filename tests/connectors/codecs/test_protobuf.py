"""Protobuf values, as confluent-kafka's own serializer registers and frames them."""

import random

import pytest
from confluent_kafka import schema_registry as confluent
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, message_factory, text_format, wrappers_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.type import date_pb2

from cercano.columns import Column, Columns
from cercano_connectors.codecs import Decoder, SchemaRegistry
from tests.connectors.codecs.registry_stand_in import RegistryStandIn

MOTOR = """
    name: "parts/motor.proto" package: "parts" syntax: "proto3"
    message_type { name: "Motor" field { name: "temp" number: 1 type: TYPE_DOUBLE } }
    enum_type { name: "Site" value { name: "north" number: 0 } value { name: "south" number: 1 } }
"""
READING = """
    name: "reading.proto" package: "plant" syntax: "proto3"
    dependency: ["parts/motor.proto", "google/protobuf/wrappers.proto", "google/type/date.proto",
                 "confluent/type/decimal.proto"]
    message_type { name: "Other" }
    message_type {
        name: "Line"
        nested_type {
            name: "Reading"
            field { name: "id" number: 1 type: TYPE_INT64 }
            field { name: "motor" number: 2 type_name: ".parts.Motor" }
            field { name: "rpm" number: 3 type_name: ".google.protobuf.Int64Value" }
            field { name: "site" number: 4 type_name: ".parts.Site" }
            field { name: "shake" number: 5 type: TYPE_FLOAT label: LABEL_REPEATED }
            field { name: "cost" number: 6 type_name: ".confluent.type.Decimal" }
            field { name: "day" number: 7 type_name: ".google.type.Date" }
            field { name: "label" number: 8 type: TYPE_STRING }
            field { name: "extra" number: 9 type_name: "ExtraEntry" label: LABEL_REPEATED }
            nested_type {
                name: "ExtraEntry" options { map_entry: true }
                field { name: "key" number: 1 type: TYPE_STRING }
                field { name: "value" number: 2 type: TYPE_DOUBLE }
            }
        }
    }
"""
NUMBERS = ["motor.temp", "rpm", "shake[0]", "shake[1]", "cost", "extra.oil"]
COLUMNS = Columns((*map(Column, NUMBERS), Column("site", "category", ("north", "south"))))
FIELDS = {
    "id": 2**60,
    "motor": {"temp": 21.5},
    "rpm": {"value": 900},
    "shake": [0.5, 2],
    "cost": {"value": b"\x7d", "scale": 2},
    "extra": {"oil": 3},
    "site": "south",
    "day": {"year": 2026},
    "label": "worn",
}


def message_class(name):
    pool = descriptor_pool.DescriptorPool()
    for module in (wrappers_pb2, date_pb2, decimal_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    for text in (MOTOR, READING):
        pool.AddSerializedFile(text_format.Parse(text, FileDescriptorProto()).SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


Reading = message_class("plant.Line.Reading")


@pytest.fixture
def registry():
    stand_in = RegistryStandIn()
    yield stand_in
    stand_in.stop()


def serialize(registry, message, **conf):
    client = confluent.SchemaRegistryClient({"url": registry.url})
    conf["subject.name.strategy"] = confluent.topic_subject_name_strategy
    context = SerializationContext("in", MessageField.VALUE, [])
    return ProtobufSerializer(type(message), client, conf)(message, context), context.headers


def decoder(registry, columns=COLUMNS):
    return Decoder(columns, registry=SchemaRegistry(registry.url), topic="in")


@pytest.mark.parametrize(
    "id_form", [confluent.prefix_schema_id_serializer, confluent.header_schema_id_serializer]
)
def test_a_nested_message_with_references_in_each_framing(registry, id_form):
    value, headers = serialize(registry, Reading(**FIELDS), **{"schema.id.serializer": id_form})
    samples = decoder(registry).samples([value], None, [headers])
    assert (samples.raw.tolist(), samples.ids) == ([[21.5, 900, 0.5, 2, 1.25, 3, 1]], [2**60])
    assert decoder(registry).feedback([value], [headers]).labels[0].label == "worn"


def test_an_unwritten_number_is_zero_and_an_unwritten_message_is_missing(registry):
    zeros = Reading(**FIELDS | {"motor": {}, "site": "north"})
    lacking = Reading(**FIELDS | {"rpm": None})
    samples = decoder(registry).samples([serialize(registry, one)[0] for one in (zeros, lacking)])
    assert samples.raw.tolist() == [[0, 900, 0.5, 2, 1.25, 3, 0]]
    assert samples.dead[1].detail == "no value for 'rpm'"


@pytest.mark.parametrize(
    "id_form", [confluent.prefix_schema_id_serializer, confluent.header_schema_id_serializer]
)
def test_a_first_message_of_nothing_but_defaults(registry, id_form):
    motor = message_class("parts.Motor")()
    value, headers = serialize(registry, motor, **{"schema.id.serializer": id_form})
    samples = decoder(registry, Columns((Column("temp"),))).samples([value], None, [headers])
    assert samples.raw.tolist() == [[0]]


def test_mangled_protobuf_is_answered_or_dead(registry):
    value, _ = serialize(registry, Reading(**FIELDS))
    generator = random.Random(0)
    places = [generator.randrange(5, len(value)) for _ in range(3000)]
    values = [value[:at] + generator.randbytes(at % 3) + value[at + 1 :] for at in places]
    values += [value[:5], value[:5] + b"\xff" * 40]
    samples = decoder(registry).samples(values)
    assert samples.ids and "broken_protobuf" in {fault.cause for fault in samples.dead.values()}
    assert sorted([*samples.dead, *samples.records]) == list(range(len(values)))
