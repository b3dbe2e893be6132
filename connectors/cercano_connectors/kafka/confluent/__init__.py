"""The log on confluent-kafka, which is librdkafka."""

from cercano_connectors.kafka.confluent.cluster import ConfluentLog

__all__ = ["ConfluentLog"]
