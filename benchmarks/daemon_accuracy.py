"""What Kafka costs in accuracy: `python -m benchmarks.daemon_accuracy DATA_FOLDER [RATE ...]`.

satimage goes through one partition. 4cr and 4cre-v1 go through four, to groups whose instances
use the two clients by turns: as a backlog, at each RATE a second, and through three kills.
"""

import csv
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.daemon_setup import accuracy, as_records, bench, flow, names
from benchmarks.data import few_labels, in_order
from cercano_connectors.cli import main as cercano
from cercano_connectors.tables.writing import write_table
from tests.broker import wait_for
from tests.conftest import CLIENTS
from tests.connectors.daemon.rig import Process

KILLS = "leading", "following", "leading"
RATE_THROUGH_KILLS = 2000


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


def four_partitions(setup, data, name, rates):
    split = in_order(data, name, 50)
    seed, rows, labels = setup.seed(split.seed_x, split.seed_y), split.x, split.y.astype(str)
    print(f"{name}: file {np.mean(labels_of_file(setup, seed, rows) == labels):.1%}")
    records = as_records(rows)
    ways = {"as a backlog": as_a_backlog}
    ways |= {f"at {n:,} a second": lambda *given, n=n: flow(*given, n)[0] for n in rates}
    ways |= {"through three kills": through_kills}
    for instances in (1, 2, 3):
        for way, feed in list(ways.items())[: 1 if instances == 1 else None]:
            with group(setup, seed, instances) as rig:
                share = accuracy(feed(rig, records), labels)
            print(f"  {instances} {way}: {share:.1%}", flush=True)


@contextmanager
def group(setup, seed, instances):
    with setup.rig(seed, partitions=4) as rig:
        for number in range(instances):
            rig.start("--client", CLIENTS[number % 2])
        rig.await_roles()
        time.sleep(3)  # a cooperative rebalance has a second round
        yield rig


def as_a_backlog(rig, records):
    """Written while all are frozen. Started on it, the first would finish before the next came."""
    for instance in rig.instances:
        instance.signal(signal.SIGSTOP)
    write_by_turns(rig, records)
    for instance in rig.instances:
        instance.signal(signal.SIGCONT)
    return rig.await_answers(len(records))


def through_kills(rig, records):
    def kill_by_turns():
        for number, role in enumerate(KILLS):
            time.sleep(len(records) / RATE_THROUGH_KILLS / (len(KILLS) + 0.5))
            rig.remove(wait_for(lambda role=role: rig.instance(role)), Process.kill)
            rig.start("--client", CLIENTS[number % 2])

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill_by_turns)
        answers, _ = flow(rig, records, RATE_THROUGH_KILLS)
        killing.result()
    return answers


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
        for name in ("4cr", "4cre-v1"):
            four_partitions(setup, Path(data), name, list(map(int, rates or [2000, 8000, 32_000])))


if __name__ == "__main__":
    main(*sys.argv[1:])
