"""A log in memory, with Kafka's transactions, groups and timeouts, for the demo and for tests."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple

from cercano_connectors.kafka.clock import Clock
from cercano_connectors.kafka.interface import (
    GROUP_TIMEOUT,
    POLL_RECORDS,
    TRANSACTION_TIMEOUT,
    Bounds,
    Generation,
    LogError,
    Topic,
)
from cercano_connectors.kafka.records import Headers, Partition, ReadBatch, WriteBatch

_NAP = 0.01  # seconds between looks, while waiting


@dataclass
class _Transaction:
    began: float
    state: Literal["open", "committed", "aborted"] = "open"
    firsts: dict[Partition, int] = field(default_factory=dict)
    offsets: dict[tuple[str, Partition], int] = field(default_factory=dict)


class _Record(NamedTuple):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers | None
    transaction: _Transaction | None

    @property
    def is_committed(self) -> bool:
        return self.transaction is None or self.transaction.state == "committed"


@dataclass
class _PartitionLog:
    start: int = 0
    end: int = 0
    records: list[_Record] = field(default_factory=list)

    def index(self, offset: int) -> int:
        return bisect_left(self.records, offset, key=attrgetter("offset"))


@dataclass
class _Group:
    generation: int = 0
    last_heard: "dict[MemoryMember, float]" = field(default_factory=dict)


class MemoryLog:
    """Safe to share between threads. A member's polls stand in for its heartbeats."""

    def __init__(self, clock: Clock | None = None, group_timeout: float = GROUP_TIMEOUT) -> None:
        self.clock = clock or Clock()
        self.lock = threading.RLock()
        self.group_timeout = group_timeout
        self.topics: dict[str, Topic] = {}
        self.partitions: dict[Partition, _PartitionLog] = {}
        self.groups: dict[str, _Group] = {}
        self.offsets: dict[tuple[str, Partition], int] = {}
        self.transactors: dict[str, MemoryTransactor] = {}

    def describe(self, topic: str) -> Topic | None:
        return self.topics.get(topic)

    def count_partitions(self, topic: str) -> int:
        return self.topics[topic].partitions if topic in self.topics else 0

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        defaults = {"cleanup.policy": "delete", "max.message.bytes": "1048588"}
        with self.lock:
            if topic not in self.topics:
                self.topics[topic] = Topic(partitions, {**defaults, **config})
                self.partitions |= {
                    Partition(topic, each): _PartitionLog() for each in range(partitions)
                }

    def bounds(self, partitions: Collection[Partition]) -> dict[Partition, Bounds]:
        with self.lock:
            return {
                at: Bounds(self.partitions[at].start, self.partitions[at].end) for at in partitions
            }

    def offset_at(self, partition: Partition, timestamp: int) -> int | None:
        with self.lock:
            records = self.partitions[partition].records
            return next((each.offset for each in records if each.timestamp >= timestamp), None)

    def write(self, batch: WriteBatch, transaction: _Transaction | None = None) -> int:
        limit = int(self.topics[batch.partition.topic].config["max.message.bytes"])
        with self.lock:
            held, now = self.partitions[batch.partition], self.clock.timestamp()
            first = held.end
            for key, value, headers in batch.rows():
                parts = [key, value, *(text for _, text in headers or ())]
                if sum(map(len, filter(None, parts))) > limit:
                    raise LogError(f"cannot write to {batch.partition}: the record is too large")
                record = _Record(held.end, now, key, value, headers, transaction)
                held.records.append(record)
                held.end += 1
            return first

    def reader(self, group: str, wait: float) -> "MemoryReader":
        return MemoryReader(self)

    def join(self, group: str, topics: Sequence[str]) -> "MemoryMember":
        return MemoryMember(self, group, topics)

    def transactor(self, identity: str) -> "MemoryTransactor":
        with self.lock:
            if identity in self.transactors:
                self.transactors[identity].fence()
            transactor = self.transactors[identity] = MemoryTransactor(self)
            return transactor

    def close(self) -> None:
        pass

    def clean(self, retained: int) -> None:
        """Compact what is compacted, and keep the last `retained` offsets of the rest."""
        with self.lock:
            for partition, held in self.partitions.items():
                stable = self.stable_end(partition)
                if self.topics[partition.topic].config["cleanup.policy"] == "compact":
                    old = held.records[: held.index(stable)]
                    last = {record.key: record for record in old if record.is_committed}
                    held.records[: len(old)] = sorted(
                        record for record in last.values() if record.value is not None
                    )
                else:
                    held.start = max(held.start, min(stable, held.end - retained))
                    del held.records[: held.index(held.start)]

    def open_transactions(self) -> list[_Transaction]:
        for transactor in self.transactors.values():
            transactor.time_out()
        return [each.open for each in self.transactors.values() if each.open]

    def stable_end(self, partition: Partition) -> int:
        end = self.partitions[partition].end
        return min([end, *(each.firsts.get(partition, end) for each in self.open_transactions())])

    def wait_until(self, is_ready: Callable[[], object], timeout: float) -> None:
        deadline = self.clock.now() + timeout
        while True:
            with self.lock:
                if is_ready() or self.clock.now() >= deadline:
                    return
            self.clock.sleep(_NAP)


class MemoryReader:
    def __init__(self, log: MemoryLog) -> None:
        self._log = log
        self._positions: dict[Partition, int] = {}
        self._paused: Collection[Partition] = ()

    def assign(self, positions: Mapping[Partition, int]) -> None:
        self._positions, self._paused = dict(positions), ()

    def poll(self, timeout: float, most: int = POLL_RECORDS) -> list[ReadBatch]:
        log, positions = self._log, self._positions
        partitions = [partition for partition in positions if partition not in self._paused]
        log.wait_until(
            lambda: any(positions[at] != log.stable_end(at) for at in partitions), timeout
        )
        with log.lock:
            return [batch for partition in partitions if (batch := self._fetch(partition, most))]

    def _fetch(self, partition: Partition, most: int) -> ReadBatch:
        held, position = self._log.partitions[partition], self._positions[partition]
        if not held.start <= position <= held.end:
            raise LogError(f"cannot read: offset {position} of {partition} is out of range")
        end = max(position, min(self._log.stable_end(partition), position + most))
        self._positions[partition] = end
        records = held.records[held.index(position) : held.index(end)]
        columns = zip(*(record[:5] for record in records if record.is_committed), strict=True)
        return ReadBatch(partition, *(list(map(list, columns)) or [[], [], [], [], []]))

    def position(self, partition: Partition) -> int:
        return self._positions[partition]

    def is_behind(self, partition: Partition) -> bool:
        return self._positions[partition] < self._log.partitions[partition].end

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = partitions

    def close(self) -> None:
        pass


class MemoryMember:
    def __init__(self, log: MemoryLog, group: str, topics: Sequence[str]) -> None:
        self._log, self._name, self._topics = log, group, topics
        self._group = log.groups.setdefault(group, _Group())

    def poll(self) -> Generation | None:
        with self._log.lock:
            group, now = self._group, self._log.clock.now()
            before = list(group.last_heard)
            group.last_heard[self] = now
            for member, heard in list(group.last_heard.items()):
                if now - heard > self._log.group_timeout:
                    del group.last_heard[member]
            members = list(group.last_heard)
            group.generation += members != before
            partitions = sorted(at for at in self._log.partitions if at.topic in self._topics)
            share = partitions[members.index(self) :: len(members)]
            return Generation(frozenset(share), (self._name, group.generation))

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        log, keys = self._log, {(self._name, partition) for partition in partitions}
        log.wait_until(
            lambda: all(keys.isdisjoint(each.offsets) for each in log.open_transactions()),
            2 * TRANSACTION_TIMEOUT,
        )
        return {key[1]: log.offsets[key] for key in keys if key in log.offsets}

    def close(self) -> None:
        with self._log.lock:
            if self._group.last_heard.pop(self, None) is not None:
                self._group.generation += 1


class MemoryTransactor:
    def __init__(self, log: MemoryLog) -> None:
        self._log = log
        self._is_fenced = False
        self.open: _Transaction | None = None

    def begin(self) -> None:
        self.open = None if self._is_fenced else _Transaction(self._log.clock.now())

    def send(self, batches: Sequence[WriteBatch]) -> None:
        with self._log.lock:
            transaction = self._current()
            for batch in batches:
                transaction.firsts.setdefault(
                    batch.partition, self._log.partitions[batch.partition].end
                )
                self._log.write(batch, transaction)

    def send_offsets(self, offsets: Mapping[Partition, int], generation: Generation) -> None:
        with self._log.lock:
            for name, group in self._log.groups.items():
                if generation.token == (name, group.generation):
                    self._current().offsets |= {(name, at): offsets[at] for at in offsets}
                    return
        raise LogError("cannot add the offsets to a transaction: the group has moved on")

    def commit(self) -> None:
        with self._log.lock:
            self._log.offsets |= self._current().offsets
            self._end("committed")

    def close(self) -> None:
        pass

    def fence(self) -> None:
        self._is_fenced = True
        self._end("aborted")

    def time_out(self) -> None:
        if self.open and self._log.clock.now() - self.open.began > TRANSACTION_TIMEOUT:
            self.fence()

    def _current(self) -> _Transaction:
        self.time_out()
        if self.open is None:
            raise LogError("the transactor has been fenced")
        return self.open

    def _end(self, state: Literal["committed", "aborted"]) -> None:
        if self.open:
            self.open.state = state
            for partition in self.open.firsts:
                self._log.partitions[partition].end += 1  # the marker takes an offset
        self.open = None
