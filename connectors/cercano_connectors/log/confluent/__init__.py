"""The log on confluent-kafka, which is librdkafka."""

from cercano_connectors.log.confluent.cluster import ConfluentLog

__all__ = ["ConfluentLog"]
