"""What Kafka costs in accuracy: `python -m benchmarks.daemon_accuracy DATA_FOLDER [RATE ...]`.

satimage goes through one partition, and 4cre-v1 through four: as a backlog to one instance, and
at each RATE (1,000 a second unless given) to two. Then two are fed 1,000 a second through kills.
"""

import csv
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.daemon_setup import accuracy, as_records, bench, flow, names
from benchmarks.data import few_labels, in_order
from cercano_connectors.cli import main as cercano
from cercano_connectors.tables.writing import write_table
from tests.conftest import CLIENTS
from tests.connectors.daemon.rig import Process


def labels_of_file(setup, seed, rows):
    stream, output = setup.folder / "stream.csv", setup.folder / "labels.csv"
    write_table(stream, dict(zip(names(rows), rows.T, strict=True)))
    assert cercano(["label", "--seed", str(seed), str(stream), "-o", str(output)]) == 0
    with output.open(encoding="utf-8-sig") as file:
        return np.array([row["label"] for row in csv.DictReader(file)])


def one_partition(setup, data):
    split = few_labels(data, "satimage", 10)
    seed, rows = setup.seed(split.seed_x, split.seed_y), split.x
    of_file = labels_of_file(setup, seed, rows)
    print(f"satimage: file {np.mean(of_file == split.y.astype(str)):.1%}")
    for client in CLIENTS:
        with setup.rig(seed, client) as rig:
            rig.write(as_records(rows))
            rig.start()
            given = [msgspec.json.decode(each)["label"] for each in rig.await_answers(len(rows))]
        print(
            f"  {client}: {np.sum(given != of_file)} of {len(rows):,} labels differ from the file's"
        )


def four_partitions(setup, data, rates):
    split = in_order(data, "4cre-v1", 50)
    seed, rows, labels = setup.seed(split.seed_x, split.seed_y), split.x, split.y.astype(str)
    print(f"4cre-v1: file {np.mean(labels_of_file(setup, seed, rows) == labels):.1%}")
    records = as_records(rows)
    with setup.rig(seed, partitions=4) as backlog:
        write_by_turns(backlog, records)
    for client in CLIENTS:
        with setup.rig(seed, client, 4, backlog.input) as rig:
            rig.start()
            print(f"  {client}, backlog: {accuracy(rig.await_answers(len(rows)), labels):.1%}")
        for rate in rates:
            with setup.rig(seed, client, 4) as rig:
                rig.start(), rig.start()
                rig.await_roles()
                answers, _ = flow(rig, records, rate)
            print(
                f"  {client}, two at {rate:,} a second: {accuracy(answers, labels):.1%}", flush=True
            )
        through_kills(setup, seed, client, records, labels)


def through_kills(setup, seed, client, records, labels):
    """Answers suffer while an instance is dead. What matters is that the classes are kept."""

    def kill_by_turns():
        for role in ("leading", "following", "leading"):
            time.sleep(28)
            rig.remove(rig.instance(role), Process.kill)
            rig.start()

    with setup.rig(seed, client, 4) as rig, ThreadPoolExecutor(1) as pool:
        rig.start(), rig.start()
        rig.await_roles()
        killing = pool.submit(kill_by_turns)
        answers, _ = flow(rig, records, 1000)
        killing.result()
    whole, end = accuracy(answers, labels), accuracy(answers[-25_000:], labels)
    print(f"  {client}, through three kills: {whole:.1%}; the last 25,000: {end:.1%}", flush=True)


def write_by_turns(rig, records):
    """As fast as a client can, so that hundreds of records share each timestamp."""
    from confluent_kafka import Producer

    producer = Producer({"bootstrap.servers": rig.bootstrap, "queue.buffering.max.messages": 0})
    for at, record in enumerate(records):
        producer.produce(rig.input, record, partition=at % rig.partitions)
    producer.flush()


def main(data, *rates):
    with bench() as setup:
        one_partition(setup, Path(data))
        four_partitions(setup, Path(data), list(map(int, rates or [1000])))


if __name__ == "__main__":
    main(*sys.argv[1:])
