"""What a running daemon tells of itself: logs, metrics, health and a status page."""

from cercano_connectors.monitoring.logs import LogFormat, configure_logs
from cercano_connectors.monitoring.monitor import Monitor
from cercano_connectors.monitoring.server import serve

__all__ = ["LogFormat", "Monitor", "configure_logs", "serve"]
