"""What a running daemon tells of itself: metrics, health and a status page."""

from cercano_connectors.monitoring.monitor import Monitor
from cercano_connectors.monitoring.server import serve

__all__ = ["Monitor", "serve"]
