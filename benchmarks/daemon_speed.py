"""The daemon beside its peers, on a backlog: `python -m benchmarks.daemon_speed DATA_FOLDER`.

All have 10,000 labelled rows of 36 features and every core. The daemon learns, and is exactly
once. The clock runs from the first tenth of the answers to the last, so start-up is left out.
"""

import subprocess
import sys
import time
import venv
from pathlib import Path
from typing import NamedTuple

from benchmarks.daemon_setup import accuracy, as_records, bench, satellite, write_backlog
from cercano_connectors.kafka import Partition
from tests.connectors.daemon.rig import Process

RECORDS = 400_000
QUIX_RECORDS = 30_000


class Pace(NamedTuple):
    rate: float  # records a second
    cpu: float  # microseconds a record
    accuracy: float

    def __str__(self):
        return (
            f"{self.rate:>9,.0f} a second {self.cpu:>7.1f} µs of CPU  accuracy {self.accuracy:.1%}"
        )


def measure(rig, labels):
    """The pace at which the rig's running instances write an answer for each label."""
    partitions = [Partition(f"{rig.name}.labels", each) for each in range(rig.partitions)]

    def reach(count):
        while (written := sum(end for _, end in rig.log.bounds(partitions).values())) < count:
            assert all(each.popen.poll() is None for each in rig.instances), rig.logs()
            time.sleep(0.03)
        return written, time.monotonic(), sum(each.cpu_seconds() for each in rig.instances)

    first, last = reach(len(labels) // 10), reach(len(labels))
    count, seconds, cpu = (after - before for before, after in zip(first, last, strict=True))
    answers = rig.await_answers(len(labels))[: len(labels)]
    return Pace(count / seconds, cpu / count * 1e6, accuracy(answers, labels))


def race(setup, seed, topic, labels, client=None, peer=None, python=sys.executable):
    with setup.rig(seed, client or "confluent-kafka", input_topic=topic) as rig:
        rig.create(f"{rig.name}.labels")
        if peer:
            script = Path(__file__).with_name("daemon_peers.py")
            arguments = [python, script, peer, rig.bootstrap, topic, f"{rig.name}.labels", seed]
            rig.instances.append(Process(arguments, rig.folder / f"{rig.name}-peer.log", {}))
        else:
            rig.start(environment={})
        return measure(rig, labels)


def quix_environment(folder):
    """Quix Streams pins another confluent-kafka, so it gets a throwaway environment."""
    venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", "quixstreams", "river"], check=True)
    return python


def main(data):
    seed_rows, seed_labels, rows, labels = satellite(data, 10_000, RECORDS)
    records = as_records(rows)
    with bench() as setup:
        seed, topics = setup.seed(seed_rows, seed_labels), {}
        for count in (RECORDS, QUIX_RECORDS):
            with setup.rig(seed) as rig:
                write_backlog(rig, records[:count])
                topics[count] = rig.input
        ours = {}
        for client, peer in (
            ("confluent-kafka", "confluent_loop"),
            ("kafka-python", "kafka_python_loop"),
        ):
            ours[client] = race(setup, seed, topics[RECORDS], labels, client=client)
            theirs = race(setup, seed, topics[RECORDS], labels, peer=peer)
            print(f"{client}\n  Cercano    {ours[client]}\n  plain loop {theirs}")
            print(f"  ratio {ours[client].rate / theirs.rate:.1f}", flush=True)
        python = quix_environment(setup.folder / "quix")
        theirs = race(
            setup,
            seed,
            topics[QUIX_RECORDS],
            labels[:QUIX_RECORDS],
            peer="quix_with_river",
            python=python,
        )
        print(f"Quix Streams with River\n             {theirs}")
        for client, pace in ours.items():
            print(f"  ratio on {client} {pace.rate / theirs.rate:.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
