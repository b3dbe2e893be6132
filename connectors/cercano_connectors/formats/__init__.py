"""Kafka records to arrays, and back. docs/records.md describes each kind of record."""

from cercano_connectors.formats.answers import encode_answers
from cercano_connectors.formats.dead_letters import dead_letter
from cercano_connectors.formats.decoder import Decoder, Feedback, Invalid, Samples
from cercano_connectors.formats.faults import CAUSES, Cause, Fault
from cercano_connectors.formats.feedback import TrueLabel, check_label
from cercano_connectors.formats.registry import ID_HEADER, RegistryUnavailable, SchemaRegistry
from cercano_connectors.formats.reviews import encode_reviews, named_features
from cercano_connectors.formats.source import Source

__all__ = [
    "CAUSES",
    "ID_HEADER",
    "Cause",
    "Decoder",
    "Fault",
    "Feedback",
    "Invalid",
    "RegistryUnavailable",
    "Samples",
    "SchemaRegistry",
    "Source",
    "TrueLabel",
    "check_label",
    "dead_letter",
    "encode_answers",
    "encode_reviews",
    "named_features",
]
