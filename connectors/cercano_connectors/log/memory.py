"""A log in memory, with Kafka's transactions, groups and timeouts, for the demo and for tests."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple

from cercano_connectors.log.clock import Clock
from cercano_connectors.log.interface import (
    GROUP_TIMEOUT,
    POLL_RECORDS,
    TRANSACTION_TIMEOUT,
    Bounds,
    Generation,
    LogError,
    Topic,
)
from cercano_connectors.log.records import Headers, Parcel, Place, Run

_NAP = 0.01  # seconds between looks, while waiting


@dataclass
class _Transaction:
    began: float
    state: Literal["open", "committed", "aborted"] = "open"
    firsts: dict[Place, int] = field(default_factory=dict)
    offsets: dict[tuple[str, Place], int] = field(default_factory=dict)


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
class _Partition:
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
        self.partitions: dict[Place, _Partition] = {}
        self.groups: dict[str, _Group] = {}
        self.offsets: dict[tuple[str, Place], int] = {}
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
                self.partitions |= {Place(topic, each): _Partition() for each in range(partitions)}

    def bounds(self, places: Collection[Place]) -> dict[Place, Bounds]:
        with self.lock:
            return {at: Bounds(self.partitions[at].start, self.partitions[at].end) for at in places}

    def offset_at(self, place: Place, timestamp: int) -> int | None:
        with self.lock:
            records = self.partitions[place].records
            return next((each.offset for each in records if each.timestamp >= timestamp), None)

    def write(self, parcel: Parcel, transaction: _Transaction | None = None) -> int:
        limit = int(self.topics[parcel.place.topic].config["max.message.bytes"])
        with self.lock:
            partition, now = self.partitions[parcel.place], self.clock.timestamp()
            first = partition.end
            for key, value, headers in parcel.rows():
                parts = [key, value, *(text for _, text in headers or ())]
                if sum(map(len, filter(None, parts))) > limit:
                    raise LogError(f"cannot write to {parcel.place}: the record is too large")
                record = _Record(partition.end, now, key, value, headers, transaction)
                partition.records.append(record)
                partition.end += 1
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
            for place, partition in self.partitions.items():
                stable = self.stable_end(place)
                if self.topics[place.topic].config["cleanup.policy"] == "compact":
                    old = partition.records[: partition.index(stable)]
                    last = {record.key: record for record in old if record.is_committed}
                    partition.records[: len(old)] = sorted(
                        record for record in last.values() if record.value is not None
                    )
                else:
                    partition.start = max(partition.start, min(stable, partition.end - retained))
                    del partition.records[: partition.index(partition.start)]

    def open_transactions(self) -> list[_Transaction]:
        for transactor in self.transactors.values():
            transactor.time_out()
        return [each.open for each in self.transactors.values() if each.open]

    def stable_end(self, place: Place) -> int:
        end = self.partitions[place].end
        return min([end, *(each.firsts.get(place, end) for each in self.open_transactions())])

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
        self._positions: dict[Place, int] = {}
        self._paused: Collection[Place] = ()

    def assign(self, positions: Mapping[Place, int]) -> None:
        self._positions, self._paused = dict(positions), ()

    def poll(self, timeout: float, most: int = POLL_RECORDS) -> list[Run]:
        log, positions = self._log, self._positions
        places = [place for place in positions if place not in self._paused]
        log.wait_until(lambda: any(positions[at] != log.stable_end(at) for at in places), timeout)
        with log.lock:
            return [run for place in places if (run := self._fetch(place, most))]

    def _fetch(self, place: Place, most: int) -> Run:
        partition, position = self._log.partitions[place], self._positions[place]
        if not partition.start <= position <= partition.end:
            raise LogError(f"cannot read: offset {position} of {place} is out of range")
        end = max(position, min(self._log.stable_end(place), position + most))
        self._positions[place] = end
        records = partition.records[partition.index(position) : partition.index(end)]
        columns = zip(*(record[:5] for record in records if record.is_committed), strict=True)
        return Run(place, *(list(map(list, columns)) or [[], [], [], [], []]))

    def position(self, place: Place) -> int:
        return self._positions[place]

    def is_behind(self, place: Place) -> bool:
        return self._positions[place] < self._log.partitions[place].end

    def pause(self, places: Collection[Place]) -> None:
        self._paused = places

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
            places = sorted(at for at in self._log.partitions if at.topic in self._topics)
            share = places[members.index(self) :: len(members)]
            return Generation(frozenset(share), (self._name, group.generation))

    def committed(self, places: Collection[Place]) -> dict[Place, int]:
        log, keys = self._log, {(self._name, place) for place in places}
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

    def send(self, parcels: Sequence[Parcel]) -> None:
        with self._log.lock:
            transaction = self._current()
            for parcel in parcels:
                transaction.firsts.setdefault(parcel.place, self._log.partitions[parcel.place].end)
                self._log.write(parcel, transaction)

    def send_offsets(self, offsets: Mapping[Place, int], generation: Generation) -> None:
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
            for place in self.open.firsts:
                self._log.partitions[place].end += 1  # the marker takes an offset
        self.open = None
