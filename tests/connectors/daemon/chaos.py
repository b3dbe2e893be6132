"""Faults dealt to instances of both clients at once, on brokers of their own."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import msgspec
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from cercano_connectors.kafka import Clock, Connection, LogError, Partition, connect
from cercano_connectors.kafka.interface import GROUP_TIMEOUT
from tests.broker import Broker, Wire, cluster, free_port, wait_for
from tests.conftest import CLIENTS
from tests.connectors.daemon.rig import Process, Rig
from tests.connectors.daemon.world import as_samples, as_value, blobs, outcomes, seed_learner

PARTITIONS = 4
BAD_EVERY, TAUGHT_EVERY = 997, 499


class Chaos:
    def __init__(self, brokers, wire, rigs, rate):
        self.brokers, self.wire, self.rigs, self.rate = brokers, wire, rigs, rate
        # It outwaits any failover, so that what it was given is in the topics exactly once.
        patient = {"enable.idempotence": True, "reconnect.backoff.max.ms": 500, "log_level": 0}
        self._producer = Producer({"bootstrap.servers": rigs[0].bootstrap, **patient})
        self._written, self._shift, self._speed = [0] * PARTITIONS, 0.0, 0.0
        self.sent = self.true_labels = 0
        self.resumptions = []  # seconds from each kill until what was sent after it is answered
        self._ends = [0] * PARTITIONS  # after the last good record of each partition
        self._answered = {rig: [0] * PARTITIONS for rig in rigs}
        self._random = random.Random(0)

    def feed(self, count):
        rows, labels = blobs(count, seed=self.sent, drift=self._speed * count)
        rows[:, 0] += self._shift
        self._shift += self._speed * count
        samples, taught = as_samples(rows, self.sent), []
        for partition in range(PARTITIONS):
            own = range(partition, count, PARTITIONS)
            is_bad = [(self.sent + row) % BAD_EVERY == 0 for row in own]
            records = [
                b"bad" if bad else samples[row] for row, bad in zip(own, is_bad, strict=True)
            ]
            first = self._written[partition]
            self._written[partition] += len(records)
            self._write(self.rigs[0].input, records, partition)
            for offset, (row, bad) in enumerate(zip(own, is_bad, strict=True), first):
                self._ends[partition] = self._ends[partition] if bad else offset + 1
                if not bad and (self.sent + row) % TAUGHT_EVERY == 0:
                    # A label with neither id nor source would count again if it were learned again.
                    by_source = {"source": f"{partition}:{offset}:0"}
                    sample = by_source if row % 2 else samples[row] | {"id": None}
                    taught.append(sample | {"label": labels[row]})
        for rig in self.rigs:
            self._write(f"{rig.name}.feedback", taught)
        self.sent, self.true_labels = self.sent + count, self.true_labels + len(taught)

    def _write(self, topic, records, partition=0):
        for record in records:
            self._producer.produce(topic, as_value(record), partition=partition)
        assert not self._producer.flush(120)

    def flow(self, seconds=0.0, until=lambda: True):
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < seconds or not until():
            assert elapsed < 180, self._post_mortem()
            due = time.monotonic() + 0.1
            self.feed(self.rate // 10)
            self._listen()
            time.sleep(max(0, due - time.monotonic()))

    def _post_mortem(self):
        for instance in (each for rig in self.rigs for each in rig.instances):
            instance.signal(signal.SIGABRT)  # which has it print where each thread stands
            instance.popen.wait()
        logs = [each.text[-9000:] for rig in self.rigs for each in rig.instances]
        return "\n".join(
            [*logs, *((x.folder / "output").read_text()[-3000:] for x in self.brokers)]
        )

    def _listen(self):
        for rig, answered in self._answered.items():
            while batches := rig.fresh_answers(0):
                for batch in batches:
                    offset = msgspec.json.decode(batch.values[-1])["source"].split(":")[1]
                    answered[batch.partition.number] = int(offset) + 1

    def _has_answered(self, ends):
        return all(
            a >= b for own in self._answered.values() for a, b in zip(own, ends, strict=True)
        )

    def await_flow(self):
        self.feed(40)
        ends = list(self._ends)
        self.flow(until=lambda: self._has_answered(ends))

    def scale(self, count):
        for rig in self.rigs:
            while len(rig.instances) > count:
                rig.remove(self._random.choice(rig.instances))
            while len(rig.instances) < count:
                rig.start()
        self.flow(until=lambda: all(rig.is_settled() for rig in self.rigs))
        self.await_flow()

    def kill(self, role):
        """Another starts in its place, as under a supervisor."""
        for rig, instance in zip(self.rigs, self._aim_at(role), strict=True):
            rig.remove(instance, Process.kill)
        killed = time.monotonic()
        for rig in self.rigs:
            rig.start()
        self.await_flow()
        self.resumptions.append(time.monotonic() - killed)

    def freeze(self, role):
        frozen = self._aim_at(role)
        for instance in frozen:
            instance.signal(signal.SIGSTOP)
        self.flow(GROUP_TIMEOUT + 3)
        for instance in frozen:
            instance.signal(signal.SIGCONT)
        self.flow(2)

    def restart_broker(self):
        self._load()
        self.brokers[0].kill()
        self.brokers[0].start()
        self._await_broker()

    def roll(self, node):
        """One step of a rolling restart, while the records flow."""
        broker = self.brokers[node - 1]
        with ThreadPoolExecutor(1) as pool:
            restart = pool.submit(lambda: broker.stop() or broker.start())
            self.flow(until=restart.done)
            restart.result()
        self._await_replicas()

    def kill_coordinator(self, rig):
        """The broker that coordinates one name's group, and a third of the transactions."""
        name, admin = self.rigs[rig].name, self._admin()
        coordinator = admin.describe_consumer_groups([name])[name].result().coordinator
        self._load()
        self.brokers[coordinator.id - 1].kill()
        self.await_flow()
        self.brokers[coordinator.id - 1].start()
        self._await_replicas()

    def delete(self, suffix):
        self._load()
        admin = self._admin()
        for deleted in admin.delete_topics([f"{x.name}.{suffix}" for x in self.rigs]).values():
            deleted.result()
        self.flow(2)
        self.await_flow()

    def move_classes(self):
        """So that the leader goes solo, and later shares the partitions again."""
        self._speed = (-1 if self._shift > 0 else 1) * 2e-3
        self.feed(4000)
        self._speed = 0.0
        self.await_flow()

    def _admin(self):
        return AdminClient({"bootstrap.servers": self.rigs[0].bootstrap, "log_level": 0})

    def _await_replicas(self):
        admin = self._admin()

        def are_in_sync():
            topics = admin.list_topics(timeout=30).topics.values()
            return all(
                len(x.isrs) == len(x.replicas) for t in topics for x in t.partitions.values()
            )

        self.flow(until=lambda: time.sleep(0.3) or are_in_sync())
        self.await_flow()

    def cut(self, seconds):
        self._load()
        self.wire.is_cut = True
        time.sleep(seconds)
        self.wire.is_cut = False
        self._await_broker()

    def _aim_at(self, role):
        """An instance of each name. Between the two rounds of a rebalance, nobody leads."""
        while True:
            self._load()
            if all(found := [rig.instance(role) for rig in self.rigs]):
                return found
            self.flow(until=lambda: all(rig.is_settled() for rig in self.rigs))

    def _load(self):
        """So that the fault tends to fall inside a transaction."""
        self.feed(self.rate)
        time.sleep(self._random.uniform(0, 0.2))

    def _await_broker(self):
        for rig in self.rigs:
            rig.log.close()  # its clients know the old broker; it makes new ones as needed

        def answers():
            try:
                return [rig.log.bounds([Partition(rig.input, 0)]) for rig in self.rigs]
            except LogError:
                return None

        wait_for(answers, 120)
        self.await_flow()

    def check(self):
        ends = list(self._ends)
        wait_for(lambda: self._listen() or self._has_answered(ends), 120)
        for rig in self.rigs:
            rig.log.close()  # its clients may have known a broker that has restarted
            partitions = [Partition(rig.input, partition) for partition in range(PARTITIONS)]
            bounds, feedback = rig.log.bounds(partitions), Partition(f"{rig.name}.feedback")
            owed = {(at.number, offset): 1 for at in partitions for offset in range(bounds[at].end)}
            taught = rig.log.bounds([feedback])[feedback].end
            wait_for(lambda rig=rig, end=taught: rig.stored()[0].newest.feedback == end)
            while rig.instances:
                rig.remove(rig.instances[0])
            own = rig.log.describe([feedback.topic, f"{rig.name}.model"])
            assert [topic.replicas for topic in own.values()] == [len(self.brokers)] * 2
            assert len(owed) == self.sent
            assert outcomes(rig.log, rig.name, rig.input, Clock()) == owed
            assert rig.stored()[1].stats().taught == taught == self.true_labels


@contextmanager
def chaos(folder, rate, is_cluster=False):
    """On three brokers, or on one behind a wire that can be cut."""
    seed_learner().save(folder / "seed")
    front = free_port()
    with ExitStack() as stack:
        if is_cluster:
            brokers, wire = stack.enter_context(cluster(folder)), None
        else:
            brokers = [Broker(folder / "broker", behind=front)]
            stack.callback((wire := Wire(front, brokers[0].port)).close)
            stack.enter_context(brokers[0])
        bootstrap = ",".join(broker.address for broker in brokers)
        with closing(connect(Connection(bootstrap=bootstrap))) as log:
            wait_for(lambda: log.count_brokers() == len(brokers))
            log.create("in", PARTITIONS, {}, len(brokers))
        rigs = [
            stack.enter_context(
                Rig(bootstrap, each, each, folder, folder / "seed", PARTITIONS, "in")
            )
            for each in CLIENTS
        ]
        for rig in rigs:
            rig.create(f"{rig.name}.feedback")  # with one replica and a week's retention, to repair
            rig.start()
        for rig in rigs:
            rig.await_roles()
        yield Chaos(brokers, wire, rigs, rate)
