"""Exactly once through faults: `python -m benchmarks.daemon_faults [FAULTS]`.

Each client gets the same records on 4 partitions, and the same faults, 100 unless given. The three
brokers have Kafka's stock group and transaction settings, and each topic has three replicas.
"""

import statistics
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from tests.connectors.daemon.chaos import chaos

RESUMPTION_LIMIT = 30  # seconds
ROUND = [  # instances, fault, its arguments
    (2, "kill", "leading"),
    (2, "delete", "sampled"),
    (2, "roll", 1),
    (2, "roll", 2),
    (2, "roll", 3),
    (2, "delete", "journal"),
    (2, "freeze", "following"),
    (2, "kill_coordinator", 0),
    (2, "delete", "control"),
    (3, "kill", "following"),
    (3, "move_classes"),
    (3, "delete", "sampled"),
    (3, "freeze", "leading"),
    (3, "delete", "journal"),
    (2, "kill_coordinator", 1),
    (2, "delete", "review"),
    (2, "move_classes"),
    (1, "kill", "leading"),
    (1, "delete", "control"),
    (1, "delete", "journal"),
]


def main(count=100):
    faults = list(islice(cycle(ROUND), int(count)))
    with tempfile.TemporaryDirectory() as folder, chaos(Path(folder), 500, is_cluster=True) as run:
        for number, (instances, fault, *arguments) in enumerate(faults, 1):
            run.scale(instances)
            began = time.monotonic()
            getattr(run, fault)(*arguments)
            seconds = time.monotonic() - began
            print(f"{number:3} {fault} {arguments} of {instances}: {seconds:.0f} s", flush=True)
        run.scale(2)
        run.check()
    print(dict(Counter(fault for _, fault, *_ in faults)))
    print(f"{run.sent:,} records have one answer or dead letter each, on each client")
    print(f"{run.true_labels:,} true labels were each learned once")
    least, middle, most = (each(run.resumptions) for each in (min, statistics.median, max))
    print(f"answers resumed {least:.0f} to {most:.0f} s after a kill; the median is {middle:.0f}")
    if most > RESUMPTION_LIMIT:
        raise SystemExit(f"that is more than {RESUMPTION_LIMIT} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
