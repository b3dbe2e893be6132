"""`cercano run`: the daemon."""

import logging
import os

import typer

from cercano_connectors.cli.online.kafka_flags import configured
from cercano_connectors.config.configuration import Configuration
from cercano_connectors.monitoring.logging_setup import start_logging


@configured(Daemon=None, Kafka=None, Learning=None, Tables=None)
def run(*, configuration: Configuration) -> None:
    """Label a Kafka topic, and keep learning from it.

    Answers go to NAME.labels, exactly once. Start the same command again to share the work.
    """
    settings = configuration.validated().settings

    # FAISS's threads would spin between searches, on the core that the Kafka client needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    from cercano_connectors.daemon.runtime.process import run_daemon

    start_logging(settings)
    try:
        run_daemon(configuration)
    except (ValueError, OSError) as error:
        if settings.log_format != "json":
            raise
        logging.getLogger(__name__).error("%s", error)
        raise typer.Exit(1) from None
