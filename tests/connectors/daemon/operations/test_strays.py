"""Whatever is written to a topic that the daemon reads, it goes on, and starts again.

`python -m tests.connectors.daemon.operations.test_strays COUNT` tries that many more seeds.
"""

import json
import logging
import random
import sys

import msgspec
import pytest

from cercano_connectors.daemon.control.commands import Rollback
from cercano_connectors.kafka import Partition, WriteBatch
from tests.connectors.daemon.world import as_samples, blobs, outcomes, started

ODD = [None, True, 0, -1, 2**31, 2**63 - 1, 2**63, 10**20, -(10**30), 1e308, float("nan"), 0.5]
ODD += ["", " ", "a", "\x00", "\ud800", "é" * 300, "0:0:0", "0:9:999", "1:" + "9" * 18 + ":0:7"]
ODD += [[], {}, [[]], [1, 2], {"x": 1}]
DEEP = [b"[" * 100_000, b'{"a":' * 100_000, b"\x91" * 100_000, b"\x81\xa1a" * 100_000]
BLOB = {"prefix": "import/x", "chunks": 1 << 20, "offset": 0, "size": 1, "sha256": ""}
COMMANDS = [
    {"command": "freeze", "label": "a", "id": "i"},
    {"command": "threshold", "value": 0.5, "label": "b"},
    {"command": "rename", "old": "c", "new": "z"},
    {"command": "forget", "ids": ["seed1", 5], "label": "q"},
    {"command": "rollback", "version": 1, "reteach": True},
    {"command": "import", "blob": BLOB, "embedding_version": None},
]


def mutated(value, generator):
    """With one part, at any depth, replaced by something odd."""
    if not (value and isinstance(value, dict | list)) or generator.random() < 0.1:
        return generator.choice(ODD)
    copy = value.copy()
    key = generator.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = mutated(value[key], generator)
    return copy


def stray(examples, encode, generator):
    example = generator.choice(examples)
    value = bytearray(encode(example))
    match generator.randrange(10):
        case 0:
            return generator.choice([None, *DEEP, generator.randbytes(generator.randrange(40))])
        case 1:
            return bytes(value[: generator.randrange(len(value) + 1)])
        case 2:
            value[generator.randrange(len(value))] = generator.randrange(256)
            return bytes(value)
    try:
        return encode(mutated(example, generator))
    except (OverflowError, UnicodeEncodeError):  # MessagePack cannot hold it
        return bytes(value)


def as_json(value):
    return json.dumps(value).encode()


def play(seed):
    generator, world = random.Random(seed), started(2, 2, explain=seed % 2 == 1, review_budget=0.5)
    samples = as_samples(blobs(20)[0])
    world.feed(samples, chunk=5)
    world.settle()
    labels = [
        samples[0] | {"label": "a"},
        {"source": "0:1:0", "label": "b", "random": True, "guess": "a"},
    ]
    examples = {
        "in": ([samples[0], samples[:2], {"id": 1, "features": [1, 2]}], as_json),
        "n.feedback": ([*labels, labels], as_json),
        "n.control": (COMMANDS, as_json),
        "n.journal": (world.values("journal"), as_json),
        "n.model": ([{"format": 2}], as_json),
        "n.sampled": (
            [msgspec.msgpack.decode(x) for _, x, _ in world.read("sampled")],
            msgspec.msgpack.encode,
        ),
    }
    for _ in range(2):
        for topic, (own, encode) in examples.items():
            for partition in range(world.log.count_partitions(topic)):
                values = [
                    stray(own, encode, generator) for _ in range(4 if topic == "n.control" else 12)
                ]
                keys = [generator.choice([b"version/x/0", generator.randbytes(9)]) for _ in values]
                values = [value or b"" for value in values] if topic == "in" else values
                world.log.write(WriteBatch(Partition(topic, partition), values, keys))
        world.settle()
        world.kill(world.leader)
        world.start()
        world.settle()
    assert world.order(Rollback(world.remote().manifest.versions[0].number)).is_done
    assert all(daemon.instance.monitor.failure is None for daemon in world.daemons)
    ends = world.log.bounds([Partition("in", 0), Partition("in", 1)])
    owed = {(at.number, offset): 1 for at in ends for offset in range(ends[at].end)}
    found = outcomes(world.log, "n", "in", world.clock)
    assert found.items() <= owed.items()
    assert len(owed) - len(found) == world.values("labels").count([])  # these name no source


@pytest.mark.parametrize("seed", range(20))
def test_arbitrary_values_in_every_topic(seed):
    play(seed)


def test_a_replica_takes_an_id_of_twenty_digits():
    world = started(2, 2)
    world.feed([{"id": 89_014_103_211_118_510_720, "x": 0, "y": 0}] * 2, chunk=1)
    world.settle()
    assert [each["id"] for each in world.values("labels")] == [89_014_103_211_118_510_720] * 2
    assert world.model.learner.seen == 2


def test_a_stray_record_in_the_journal_costs_no_step():
    world = started()
    for stray_value in (b"hello", b'{"format": 9}', None):
        world.feed(as_samples(blobs(10)[0]))
        world.settle()
        world.write("n.journal", [stray_value, world.read("journal")[0][1]])
    world.kill(world.leader)
    world.start()
    world.settle()
    assert world.model.learner.seen == 30


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    for number in range(20, 20 + int(sys.argv[1])):
        print(number, end=" ", flush=True)
        play(number)
