"""One line an event on standard error: text for a terminal, or JSON for a collector."""

import json
import logging
from datetime import UTC, datetime

from cercano_connectors.config.settings import Settings


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # A label from a record must not forge a line, or steer the terminal.
        text = "".join(each if each.isprintable() else " " for each in record.getMessage())
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname.lower():7} {text}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        return json.dumps(line)


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    # Libraries stay at warnings: kafka-python's debug lines hold whole records.
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger("cercano_connectors").setLevel(settings.log_level.upper())
    logging.getLogger("kafka").propagate = settings.log_level == "debug"
