"""Kafka records to arrays, and back. docs/records.md describes each kind of record."""

from cercano_connectors.codecs.decoder import DecodedFeedback, DecodedSamples, Decoder, Invalid
from cercano_connectors.codecs.faults import CAUSES, Cause, Fault
from cercano_connectors.codecs.feedback import TrueLabel, check_label
from cercano_connectors.codecs.output.answers import encode_answers
from cercano_connectors.codecs.output.dead_letters import dead_letter
from cercano_connectors.codecs.output.reviews import encode_reviews, named_features
from cercano_connectors.codecs.registry import ID_HEADER, RegistryUnavailable, SchemaRegistry
from cercano_connectors.codecs.source import Source

__all__ = [
    "CAUSES",
    "ID_HEADER",
    "Cause",
    "DecodedFeedback",
    "DecodedSamples",
    "Decoder",
    "Fault",
    "Invalid",
    "RegistryUnavailable",
    "SchemaRegistry",
    "Source",
    "TrueLabel",
    "check_label",
    "dead_letter",
    "encode_answers",
    "encode_reviews",
    "named_features",
]
