"""What Kafka costs in accuracy: `python -m benchmarks.daemon_accuracy DATA_FOLDER [RATE ...]`.

satimage goes through one partition, and 4cre-v1 through four: as a backlog to one instance, and
at each RATE (1,000 a second unless given) to two.
"""

import csv
import sys

import msgspec
import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.daemon_setup import accuracy, as_records, bench, flow, load, names
from cercano_connectors.cli import main as cercano
from cercano_connectors.files.writing import write_table
from tests.conftest import CLIENTS


def labels_of_file(setup, seed, rows):
    stream, output = setup.folder / "stream.csv", setup.folder / "labels.csv"
    write_table(stream, dict(zip(names(rows), rows.T, strict=True)))
    assert cercano(["label", "--seed", str(seed), str(stream), "-o", str(output)]) == 0
    with output.open(encoding="utf-8-sig") as file:
        return np.array([row["label"] for row in csv.DictReader(file)])


def one_partition(setup, data):
    rows, labels = load(data, "satimage")
    order = np.random.default_rng(0).permutation(len(rows))
    first = np.concatenate([order[labels[order] == each][:10] for each in np.unique(labels)])
    rest = order[~np.isin(order, first)]
    seed = setup.seed(rows[first], labels[first])
    of_file = labels_of_file(setup, seed, rows[rest])
    frozen = make_pipeline(StandardScaler(), KNeighborsClassifier(3)).fit(
        rows[first], labels[first]
    )
    print(f"satimage: file {np.mean(of_file == labels[rest]):.1%}", end=", ")
    print(f"frozen 3-NN {frozen.score(rows[rest], labels[rest]):.1%}")
    for client in CLIENTS:
        with setup.rig(seed, client) as rig:
            rig.write(as_records(rows[rest]))
            rig.start()
            given = [msgspec.json.decode(each)["label"] for each in rig.await_answers(len(rest))]
        print(
            f"  {client}: {np.sum(given != of_file)} of {len(rest):,} labels differ from the file's"
        )


def four_partitions(setup, data, rates):
    rows, labels = load(data, "4cre-v1")
    seed, rows, labels = setup.seed(rows[:50], labels[:50]), rows[50:], labels[50:]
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


def write_by_turns(rig, records):
    """As fast as a client can, so that hundreds of records share each timestamp."""
    from confluent_kafka import Producer

    producer = Producer({"bootstrap.servers": rig.bootstrap, "queue.buffering.max.messages": 0})
    for at, record in enumerate(records):
        producer.produce(rig.input, record, partition=at % rig.partitions)
    producer.flush()


def main(data, *rates):
    with bench() as setup:
        one_partition(setup, data)
        four_partitions(setup, data, list(map(int, rates or [1000])))


if __name__ == "__main__":
    main(*sys.argv[1:])
