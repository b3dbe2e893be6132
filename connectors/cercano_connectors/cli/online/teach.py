"""`cercano teach`: a labelled table, sent to a daemon as true labels."""

from pathlib import Path
from typing import Annotated

import typer

from cercano_connectors.cli.console import listed, say
from cercano_connectors.cli.online.kafka_flags import configured
from cercano_connectors.config.configuration import Configuration


@configured(Daemon=["name"], Kafka=None, Tables=None)
def teach(
    *,
    file: Annotated[Path, typer.Argument(help="Rows with a label, and features or a source.")],
    configuration: Configuration,
) -> None:
    """Send a table's true labels to NAME.feedback. Rows whose label is empty are passed over.

    If any labelled row is at fault, nothing is sent.
    """
    from cercano_connectors.client.remote import reach
    from cercano_connectors.client.tables import feedback_records
    from cercano_connectors.tables.reading import read_table

    table = read_table(file, configuration.layout)
    with reach(configuration) as remote:
        learner = remote.learner()
        if not (records := feedback_records(table, learner.columns, remote.manifest)):
            raise ValueError(f"no row of {file} has a label")
        remote.teach(records)
    say(f"True labels sent: {len(records):,} of {len(table):,} rows")
    known = set(map(str, learner.classes.tolist()))
    if new := sorted({record["label"] for record in records} - known):
        say(f"Not among the model's classes so far: {listed(new)}")
