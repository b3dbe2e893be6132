"""What must stay flat, and what must restore: `python -m benchmarks.daemon_soak DATA_FOLDER`.

Ten million records with a true label in a thousand; a broker that stands still and then goes
away; and a model of 100,000 prototypes of 384 features. Name a client after the folder to use it.
"""

import signal
import sys
import time

import numpy as np

from benchmarks.daemon_setup import Bench, as_records, bench, satellite, write_backlog
from cercano import Learner
from cercano_connectors.cli import main as cercano
from cercano_connectors.daemon.provisioning import ESSENTIAL, TUNING
from cercano_connectors.kafka import Partition
from tests.broker import Broker, wait_for
from tests.conftest import CLIENTS

MILLIONS = 10
ROUND = 250_000
OWN = "RssAnon"  # leaves out the libraries' pages, which the system drops and reads at will
SHORT_LIVED = {"retention.bytes": str(200 << 20), "segment.bytes": str(50 << 20)}


def drain(rig, count):
    while count > 0:
        count -= sum(map(len, rig.fresh_answers(0.2)))


def live_bytes(rig):
    """What compaction keeps: the last value of each key."""
    latest = {key: len(value or b"") for key, value, _ in rig.read("model")}
    return sum(latest.values())


def disk_bytes(broker, rig):
    segments = (broker.folder / "topics" / f"{rig.name}.model-0").glob("*.log")
    return sum(segment.stat().st_size for segment in segments)


def soak(folder, data, client):
    seed_rows, seed_labels, rows, labels = satellite(data, 600, ROUND)
    records = as_records(rows)
    with Broker(folder / "own-broker") as broker:
        setup = Bench(broker.address, folder)
        with setup.rig(setup.seed(seed_rows, seed_labels), client) as rig:
            rig.create(f"{rig.name}.labels", 1, SHORT_LIVED)
            daemon = rig.start()
            rig.await_roles()
            for done in range(ROUND, MILLIONS * 10**6 + 1, ROUND):
                write_backlog(rig, records)
                taught = np.random.default_rng(done).choice(ROUND, ROUND // 1000).tolist()
                rig.teach(
                    [{"features": rows[at].tolist(), "label": str(labels[at])} for at in taught]
                )
                drain(rig, ROUND)
                if done % 10**6 == 0:
                    print(
                        f"{done:>11,} records: {daemon.memory(OWN):.0f} MB; model topic "
                        f"{live_bytes(rig) / 1e6:.1f} MB live, "
                        f"{disk_bytes(broker, rig) / 1e6:.0f} MB on disk",
                        flush=True,
                    )
            outage(broker, rig, daemon, records)


def outage(broker, rig, daemon, records):
    write_backlog(rig, records)
    broker.signal(signal.SIGSTOP)
    time.sleep(30)
    print(f"after 30 s of a broker that stands still: {daemon.memory(OWN):.0f} MB")
    broker.kill()
    time.sleep(30)
    print(f"after 30 s of no broker: {daemon.memory(OWN):.0f} MB")
    broker.start()
    drain(rig, len(records))
    print(f"with the backlog answered: {daemon.memory(OWN):.0f} MB")
    broker.kill()
    began = time.monotonic()
    rig.remove(daemon)
    print(f"SIGTERM with no broker: ended in {time.monotonic() - began:.1f} s", flush=True)


def large_model(setup, client):
    generator = np.random.default_rng(0)
    codes = generator.integers(50, size=100_200)
    rows = generator.normal(size=(50, 384))[codes] + generator.normal(size=(len(codes), 384))
    rows, stream = np.split(rows.astype(np.float32), [100_000])
    Learner.from_seed(rows, codes[:100_000], metric="cosine").save(setup.folder / "large")
    quick = {"segment.ms": "1000", "delete.retention.ms": "0"}
    with setup.rig(setup.folder / "large", client) as rig:
        model = Partition(f"{rig.name}.model")
        rig.create(model.topic, 1, ESSENTIAL["model"] | TUNING["model"] | quick)
        first = rig.start("--keep-versions", "3")
        rig.await_roles()
        for _ in range(4):
            assert cercano(["control", "resume", *rig.flags]) == 0
        rig.remove(first)
        wait_for(lambda: len(rig.read("model")) < rig.log.bounds([model])[model].end * 0.9, 300)
        rig.write(as_records(stream))
        began = time.monotonic()
        second = rig.start()
        right = np.mean([each["label"] for each in rig.answers(len(stream))] == codes[100_000:])
        print(
            f"100,000 prototypes of 384 features, after compaction: answers in "
            f"{time.monotonic() - began:.0f} s, {right:.0%} right, "
            f"peak {second.memory('VmHWM'):.0f} MB"
        )


def main(data, client=CLIENTS[0]):
    with bench() as setup:
        large_model(setup, client)
        soak(setup.folder, data, client)


if __name__ == "__main__":
    main(*sys.argv[1:])
