"""The log on kafka-python. Its version is pinned, since the guards here reach into it."""

from cercano_connectors.kafka.kafka_python.cluster import KafkaPythonLog

__all__ = ["KafkaPythonLog"]
