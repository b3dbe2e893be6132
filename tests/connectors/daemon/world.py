"""Daemons on the in-memory log, stepped by hand on a clock that only moves when told to."""

import json
from collections import Counter
from contextlib import closing
from threading import Event

import msgspec
import numpy as np

from cercano import Learner
from cercano_connectors.client.remote import Remote
from cercano_connectors.config.configuration import Configuration
from cercano_connectors.daemon.control.commands import Command
from cercano_connectors.daemon.runtime.startup import prepare
from cercano_connectors.kafka import Clock, Partition, Scanner, WriteBatch
from cercano_connectors.kafka.memory import MemoryLog
from cercano_connectors.monitoring import Monitor

CENTRES = {"a": (0, 0), "b": (6, 0), "c": (0, 6)}


class SteppedClock(Clock):
    def __init__(self):
        self.seconds = 1_000_000.0

    def now(self):
        return self.seconds

    def timestamp(self):
        return int(self.seconds * 1000)

    def sleep(self, seconds):
        self.seconds += seconds


def blobs(count, seed=0, drift=0.0):
    """Rows and their labels; by the last row, all classes have moved `drift` along the x axis."""
    generator = np.random.default_rng(seed)
    labels = generator.choice(list(CENTRES), count).tolist()
    rows = np.array([CENTRES[label] for label in labels]) + generator.normal(0, 1, (count, 2))
    rows[:, 0] += np.linspace(0, drift, count)
    return rows.round(3), labels


def seed_learner(**options):
    rows, labels = blobs(30, seed=99)
    ids = [f"seed{row}" for row in range(30)]
    return Learner.from_seed({"x": rows[:, 0], "y": rows[:, 1]}, labels, ids=ids, **options)


def as_samples(rows, first=0):
    return [{"id": f"s{at}", "x": x, "y": y} for at, (x, y) in enumerate(rows.tolist(), first)]


def as_value(record):
    return record if record is None or isinstance(record, bytes) else msgspec.json.encode(record)


def read_topic(log, topic, clock):
    """Every committed record, as (key, value, headers)."""
    with closing(Scanner(log, "tests", clock)) as scanner:
        return [
            (key, value, dict(headers or ()))
            for partition in range(log.count_partitions(topic))
            for batch in scanner.scan_from(Partition(topic, partition))
            for key, value, headers in zip(batch.keys, batch.values, batch.headers, strict=True)
        ]


def outcomes(log, name, input_topic, clock):
    """How many answers and dead letters each input record has, by (partition, offset)."""
    answers = (json.loads(value) for _, value, _ in read_topic(log, f"{name}.labels", clock))
    firsts = (each[0] if isinstance(each, list) else each for each in answers if each)
    counts = Counter(tuple(map(int, answer["source"].split(":")[:2])) for answer in firsts)
    for *_, headers in read_topic(log, f"{name}.dead-letters", clock):
        if headers["cercano.topic"] == input_topic.encode():
            counts[int(headers["cercano.partition"]), int(headers["cercano.offset"])] += 1
    return counts


class World:
    def __init__(self, partitions=1, learner=None, **settings):
        self.clock = SteppedClock()
        self.log = MemoryLog(self.clock)
        self.log.create("in", partitions, {})
        self.learner = learner or seed_learner()
        self.settings = {"name": "n", "input": "in", **settings}
        self.daemons = []

    def start(self, log=None, **settings):
        given = {**self.settings, **settings}
        configuration = Configuration({k: v for k, v in given.items() if v is not None})
        seed = None if "seed" in given else self.learner
        daemon = prepare(
            configuration, log or self.log, Monitor("n", clock=self.clock.now), self.clock, seed
        )
        self.daemons.append(daemon)
        return daemon

    def kill(self, daemon):
        """It says no goodbye, and the group's timeout passes."""
        self.daemons.remove(daemon)
        for _ in range(12):
            self.clock.sleep(1)
            self.step()

    def stop(self, daemon):
        self.daemons.remove(daemon)
        (stopping := Event()).set()
        daemon.run(stopping)

    def step(self):
        for daemon in list(self.daemons):
            daemon.step()

    def settle(self):
        """Step until nothing has been written for a while."""
        quiet = 0
        for _ in range(2000):
            before = self.log.bounds(self.log.partitions)
            self.step()
            self.clock.sleep(0.05)
            is_quiet = all(daemon.role for daemon in self.daemons)
            quiet = quiet + 1 if is_quiet and self.log.bounds(before) == before else 0
            if quiet == 5:
                return
        raise AssertionError("the daemons never came to rest")

    def write(self, topic, records, partition=0, keys=None, headers=None):
        self.clock.sleep(0.002)
        batch = WriteBatch(Partition(topic, partition), list(map(as_value, records)), keys, headers)
        return self.log.write(batch)

    def feed(self, samples, chunk=50):
        """A chunk a partition, by turns."""
        partitions = self.log.count_partitions("in")
        for turn, start in enumerate(range(0, len(samples), chunk)):
            self.write("in", samples[start : start + chunk], turn % partitions)

    def remake(self, topic, partitions=1):
        """As an operator, or Kafka's automatic creation, does it: with the broker's defaults."""
        self.log.delete(topic)
        self.log.create(topic, partitions, {})

    def teach(self, *labels):
        """Long enough for the leader to store them."""
        self.write("n.feedback", labels)
        self.settle()
        self.wait(3)

    def wait(self, seconds):
        for _ in range(seconds):
            self.clock.sleep(1)
            self.step()
        self.settle()

    def read(self, suffix):
        return read_topic(self.log, f"n.{suffix}", self.clock)

    def values(self, suffix):
        return [json.loads(value) for _, value, _ in self.read(suffix)]

    def causes(self):
        return [headers["cercano.cause"].decode() for *_, headers in self.read("dead-letters")]

    def remote(self):
        return Remote(self.log, "n", Scanner(self.log, "n", self.clock), self.clock)

    def order(self, command):
        if not isinstance(command, Command):  # as another program might write it
            self.write("n.control", [command])
            self.settle()
            return self.remote().manifest.outcomes[-1]
        identity = self.remote().send(command)
        self.settle()
        return self.remote().outcome(identity, 1)

    @property
    def leader(self):
        (daemon,) = (each for each in self.daemons if each.role and each.role.term.is_leader)
        return daemon

    @property
    def anchors(self):
        """The label of each true-labelled prototype, by its id."""
        held = self.model.learner.prototypes()
        return dict(
            zip(held.ids[held.anchor].tolist(), held.labels[held.anchor].tolist(), strict=True)
        )

    @property
    def model(self):
        return self.leader.role.model


def started(partitions=1, instances=1, **settings):
    world = World(partitions, **settings)
    for _ in range(instances):
        world.start()
    world.settle()
    return world


def fingerprint(learner):
    held, stats = learner.prototypes(), learner.stats()
    return held.vectors.tobytes(), held.memberships.tobytes(), held.ids.tolist(), stats
