"""Exactly once through faults: `python -m benchmarks.daemon_faults`.

Each client gets the same 1,000,000 records and more, on 4 partitions, and the same faults.
"""

import tempfile
import time
from pathlib import Path

from tests.connectors.daemon.chaos import chaos

RECORDS = 1_000_000
RESUMPTION_LIMIT = 30  # seconds
ROUND = [  # instances, fault, its arguments
    (2, "kill", "leading"),
    (3, "kill", "following"),
    (3, "freeze", "leading"),
    (2, "freeze", "following"),
    (2, "restart_broker"),
    (1, "kill", "leading"),
    (3, "cut", 1),
    (1, "freeze", "leading"),
    (2, "cut", 15),
    (3, "kill", "leading"),
    (3, "restart_broker"),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chaos(Path(folder), rate=3000) as run:
        for number, (instances, fault, *arguments) in enumerate(2 * ROUND, 1):
            run.scale(instances)
            began = time.monotonic()
            getattr(run, fault)(*arguments)
            seconds = time.monotonic() - began
            print(f"{number:2} {fault} {arguments} of {instances}: {seconds:.0f} s", flush=True)
        run.scale(2)
        while run.sent < RECORDS:
            run.flow(seconds=1)
        run.check()
    print(f"{run.sent:,} records have one answer or dead letter each, on each client")
    print(f"{run.true_labels:,} true labels were each learned once")
    print(
        f"answers resumed {min(run.resumptions):.0f} to {max(run.resumptions):.0f} s after a kill"
    )
    if max(run.resumptions) > RESUMPTION_LIMIT:
        raise SystemExit(f"that is more than {RESUMPTION_LIMIT} s")


if __name__ == "__main__":
    main()
