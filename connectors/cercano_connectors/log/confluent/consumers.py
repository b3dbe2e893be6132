"""Reading, and membership of the group."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from cercano_connectors.log.confluent.client import translated
from cercano_connectors.log.interface import (
    DEADLINE,
    GROUP_TIMEOUT,
    POLL_RECORDS,
    POLL_TIMEOUT,
    Generation,
    LogError,
)
from cercano_connectors.log.records import Place, Run

_CONFIG = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
}


def _partitions(places: Iterable[Place]) -> list[TopicPartition]:
    return [TopicPartition(*place) for place in places]


def _places(partitions: Iterable[TopicPartition]) -> set[Place]:
    return {Place(partition.topic, partition.partition) for partition in partitions}


def _close(consumer: Consumer) -> None:
    with suppress(KafkaException, SystemError):  # the latter, if a callback fails meanwhile
        consumer.close()


class ConfluentReader:
    def __init__(self, config: Mapping[str, Any], group: str, wait: float) -> None:
        own = {
            "group.id": group,
            "auto.offset.reset": "error",
            "enable.partition.eof": True,
            "check.crcs": True,
            "fetch.wait.max.ms": int(wait * 1000),
            "fetch.max.bytes": 8 << 20,
            "queued.max.messages.kbytes": 16 << 10,
            "queued.min.messages": 5 * POLL_RECORDS,
            # By default a full queue stops fetching for a second, and a quick reader runs dry.
            "fetch.queue.backoff.ms": 10,
            "fetch.error.backoff.ms": 50,
        }
        with translated("start a consumer"):
            self._consumer = Consumer({**config, **_CONFIG, **own})
        self._positions: dict[Place, int] = {}
        self._answered: set[Place] = set()
        self._paused: set[Place] = set()

    def assign(self, positions: Mapping[Place, int]) -> None:
        self.pause(())
        with translated("assign partitions"):
            self._consumer.assign([TopicPartition(*place, at) for place, at in positions.items()])
        self._positions, self._answered = dict(positions), set()

    def poll(self, timeout: float, most: int = POLL_RECORDS) -> list[Run]:
        with translated("read"):
            messages = self._consumer.consume(most, 0)
            if not messages and timeout:
                # Asked for many, it would wait out the timeout for them all.
                messages = self._consumer.consume(1, timeout)
                messages += self._consumer.consume(most - 1, 0)
            if any(errors := list(map(Message.error, messages))):
                messages = self._without_events(messages, errors)
        runs, first = [], 0
        places: Any = zip(
            map(Message.topic, messages), map(Message.partition, messages), strict=True
        )
        for place, same in groupby(places):
            last = first + len(list(same))
            runs.append(_run(Place(*place), messages[first:last]))
            self._reach(runs[-1].place, runs[-1].end)
            first = last
        return runs

    def _without_events(self, messages: list[Any], errors: list[Any]) -> list[Any]:
        for message, error in filter(itemgetter(1), zip(messages, errors, strict=True)):
            if error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            self._reach(Place(message.topic(), message.partition()), message.offset())
        return [message for message, error in zip(messages, errors, strict=True) if not error]

    def _reach(self, place: Place, offset: int) -> None:
        self._answered.add(place)
        self._positions[place] = max(self._positions[place], offset)

    def position(self, place: Place) -> int:
        # The client's own position passes markers; ours, the gap that compaction leaves at the end.
        if place in self._answered:
            with translated("read"):
                (reached,) = self._consumer.position(_partitions([place]))
            self._reach(place, reached.offset)
        return self._positions[place]

    def is_behind(self, place: Place) -> bool:
        if place not in self._answered:
            return True
        _, end = self._consumer.get_watermark_offsets(TopicPartition(*place), cached=True)
        return self._positions[place] < end and self.position(place) < end

    def pause(self, places: Collection[Place]) -> None:
        with translated("pause partitions"):
            if resumed := self._paused.difference(places):
                self._consumer.resume(_partitions(resumed))
            if paused := set(places) - self._paused:
                self._consumer.pause(_partitions(paused))
        self._paused = set(places)

    def close(self) -> None:
        _close(self._consumer)


def _run(place: Place, messages: list[Any]) -> Run:
    def column(read: Any) -> list[Any]:
        return list(map(read, messages))

    timestamps = list(map(itemgetter(1), map(Message.timestamp, messages)))
    keys, values = column(Message.key), column(Message.value)
    return Run(place, column(Message.offset), timestamps, keys, values, _headers(messages))


def _headers(messages: list[Any]) -> list[Any]:
    """A message with a header whose name is not UTF-8 gets none.

    It must not be asked twice: the second answer is the half-built list of the first.
    """
    headers: list[Any] = []
    answers = map(Message.headers, messages)
    while len(headers) < len(messages):
        try:
            headers.extend(answers)
        except (SystemError, UnicodeDecodeError):
            headers.append(None)
    return headers


class ConfluentMember:
    def __init__(self, config: Mapping[str, Any], group: str, topics: Sequence[str]) -> None:
        own = {
            "group.id": group,
            "partition.assignment.strategy": "cooperative-sticky",
            "session.timeout.ms": int(GROUP_TIMEOUT * 1000),
            "max.poll.interval.ms": int(POLL_TIMEOUT * 1000),
            "heartbeat.interval.ms": 1000,
            "topic.metadata.refresh.interval.ms": 30_000,
            "retry.backoff.ms": 100,
        }
        self._places: set[Place] = set()
        self._generation: Generation | None = None
        self._failure: Exception | None = None
        with translated(f"join the group {group}"):
            self._consumer = Consumer({**config, **_CONFIG, **own})
            self._consumer.subscribe(list(topics), on_assign=self._gain, on_revoke=self._lose)

    def _gain(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        """Called at the end of every rebalance, even if it brings no partitions, and in `close`.

        An exception must not leave it: the client would turn it into a SystemError.
        """
        try:
            self._take(consumer, partitions)
        except (KafkaException, RuntimeError) as error:
            self._generation, self._failure = None, error

    def _take(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.incremental_assign(partitions)
        consumer.pause(partitions)
        self._places |= _places(partitions)
        token: Any = consumer.consumer_group_metadata()
        # A member evicted meanwhile has no id, and the broker lets that commit unchecked.
        is_member = (identity := consumer.memberid()) and identity.encode() in token
        self._generation = Generation(frozenset(self._places), token) if is_member else None

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._places -= _places(partitions)
        self._generation = None

    def poll(self) -> Generation | None:
        with translated("take part in the group"):
            event = self._consumer.poll(0 if self._generation else 0.05)
            if event is not None and event.error():
                raise KafkaException(event.error())
        if self._failure:
            raise LogError(f"cannot take the group's partitions: {self._failure}")
        return self._generation

    def committed(self, places: Collection[Place]) -> dict[Place, int]:
        with translated("fetch the group's offsets"):
            found = self._consumer.committed(_partitions(places), 2 * DEADLINE)
            for entry in found:
                if entry.error:
                    raise KafkaException(entry.error)
        return {Place(at.topic, at.partition): at.offset for at in found if at.offset >= 0}

    def close(self) -> None:
        _close(self._consumer)
