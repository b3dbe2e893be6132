"""The order of records, and the ages of samples, against plain references."""

import heapq

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano.support.spacing import most_redundant
from cercano_connectors.codecs import Source
from cercano_connectors.daemon.batch import inbox
from cercano_connectors.daemon.batch.inbox import Inbox
from cercano_connectors.daemon.learning import ages
from cercano_connectors.daemon.learning.ordering import events
from cercano_connectors.daemon.topics import Topics
from cercano_connectors.kafka import Partition, ReadBatch, WriteBatch
from cercano_connectors.kafka.memory import MemoryLog
from tests.connectors.daemon.world import SteppedClock

TOPICS = Topics("n", "in", {})
PARTITIONS = [Partition("in", 0), Partition("in", 1), Partition("in", 2), TOPICS.feedback]
QUICK = settings(derandomize=True, deadline=None, max_examples=60)


def batch_of(partition, timestamps):
    count = len(timestamps)
    values = [f"{partition}{offset}".encode() for offset in range(count)]
    return ReadBatch(
        partition, list(range(count)), timestamps, [None] * count, values, [None] * count
    )


def applied(batches):
    return [value for event in events(batches, TOPICS) for value in event.values]


def log_of(batches, clock):
    log = MemoryLog(clock)
    log.create("in", 3, {})
    log.create("n.feedback", 1, {})
    for batch in batches:
        for timestamp, value in zip(batch.timestamps, batch.values, strict=True):
            clock.seconds = (timestamp + 0.5) / 1000
            log.write(WriteBatch(batch.partition, [value]))
    return log


@QUICK
@given(
    st.permutations(range(40)),
    st.lists(st.integers(0, 3), min_size=40, max_size=40),
    st.integers(1, 50),
)
def test_batches_of_any_size_take_the_earliest_head_each_time(times, owners, most):
    batches = [
        batch_of(
            partition,
            sorted(time for time, owner in zip(times, owners, strict=True) if owner == at),
        )
        for at, partition in enumerate(PARTITIONS)
    ]
    heads = (zip(batch.timestamps, batch.values, strict=True) for batch in batches)
    expected = [value for _, value in heapq.merge(*heads)]
    assert applied([batch for batch in batches if batch]) == expected

    clock = SteppedClock()
    box = Inbox(log_of(batches, clock).reader("n", 0), dict.fromkeys(PARTITIONS, 0), TOPICS, clock)
    box.fill(0)
    taken = list(iter(lambda: applied(box.take(most)), []))
    assert [value for part in taken for value in part] == expected
    assert max(map(len, taken)) == min(most, 40)


@QUICK
@given(st.lists(st.lists(st.integers(-1, 2**63 - 1), max_size=12), min_size=4, max_size=4))
def test_whatever_the_times_each_partition_keeps_its_order(times):
    batches = [batch_of(*pair) for pair in zip(PARTITIONS, times, strict=True) if pair[1]]
    order = applied(batches)
    assert len(order) == sum(map(len, times))
    for batch in batches:
        assert [value for value in order if value in batch.values] == batch.values


@pytest.mark.parametrize("error", [365 * 86_400_000, 5000, -9000])
@pytest.mark.parametrize("wrong", [range(100, 150), range(5, 1000, 10)])
def test_records_with_a_wrong_time_go_with_their_neighbours(error, wrong):
    times = [10_000 + 2 * at + error * (at in wrong) for at in range(1000)]
    batches = [batch_of(PARTITIONS[0], times), batch_of(PARTITIONS[1], range(10_001, 12_000, 2))]
    clock = SteppedClock()
    box = Inbox(log_of(batches, clock).reader("n", 0), dict.fromkeys(PARTITIONS, 0), TOPICS, clock)
    box.fill(0)
    taken = [value for part in iter(lambda: applied(box.take(700)), []) for value in part]
    right = [b"in[%d]%d" % (at % 2, at // 2) for at in range(2000) if at // 2 not in wrong]
    places = {value: place for place, value in enumerate(right)}
    found = [places[value] for value in taken if value in places]
    assert np.abs(found - np.arange(len(right))).max() <= 1


def test_within_a_millisecond_partitions_take_turns_and_true_labels_come_last():
    batches = [
        batch_of(partition, [5, 5]) for partition in (PARTITIONS[3], PARTITIONS[1], PARTITIONS[0])
    ]
    order = b" ".join(applied(batches))
    assert order == b"in[0]0 in[1]0 in[0]1 in[1]1 n.feedback[0]0 n.feedback[0]1"


def test_a_partition_with_known_lag_is_awaited_but_not_for_ever():
    clock = SteppedClock()
    log = log_of([batch_of(PARTITIONS[0], [9])], clock)
    blocker = log.transactor("upstream")
    blocker.begin()
    blocker.send([WriteBatch(PARTITIONS[1], [b"open"])])
    box = Inbox(log.reader("n", 0), dict.fromkeys(PARTITIONS, 0), TOPICS, clock)
    box.fill(0)
    box.fill(inbox.MAX_IDLE / 2)
    assert box.take(10) == []
    box.fill(inbox.MAX_IDLE)
    assert applied(box.take(10)) == [b"in[0]0"]


def test_fetching_stops_while_nothing_is_taken(monkeypatch):
    monkeypatch.setattr(inbox, "HELD_BYTES", 100_000)
    clock = SteppedClock()
    log = log_of([], clock)
    log.write(WriteBatch(PARTITIONS[0], [bytes(100)] * 20_000))
    box = Inbox(log.reader("n", 0), dict.fromkeys(PARTITIONS, 0), TOPICS, clock)
    for _ in range(10):
        box.fill(0)
    assert len(box.waiting(PARTITIONS[0])) == 10_000  # one poll


def test_a_batch_is_bounded_by_its_samples_and_not_only_by_its_bytes():
    clock = SteppedClock()
    log = log_of([], clock)
    array = b"[%b]" % b",".join([b"{}"] * 1000)
    log.write(WriteBatch(PARTITIONS[0], [b"{}"] * 5000 + [array] * 100 + [None]))
    box = Inbox(log.reader("n", 0), dict.fromkeys(PARTITIONS, 0), TOPICS, clock)
    box.fill(0)
    taken = list(iter(lambda: applied(box.take(20_000)), []))
    assert list(map(len, taken)) == [5026, 30, 30, 15]


def marks_after(offsets, cuts):
    marks = {}
    for part in np.split(np.arange(len(offsets)), sorted(cuts)):
        if len(part):
            ages.note(marks, np.zeros(len(part), int), offsets[part], part + 1)
    return marks


@QUICK
@given(st.sets(st.integers(0, 30_000), max_size=8), st.integers(0, 29_999))
def test_ages_are_exact_on_one_partition_however_it_is_cut(cuts, row):
    offsets = np.arange(30_000) + 700
    marks = marks_after(offsets, cuts)
    assert marks == marks_after(offsets, [])
    assert len(marks[0]) <= 33
    assert ages.age(marks, Source(0, row + 700, 0), 30_000) == 29_999 - row


def test_ages_follow_a_change_in_the_share_that_is_seen():
    offsets = np.r_[np.arange(200_000), 200_000 + 10 * np.arange(20_000)]
    marks = marks_after(offsets, [])
    for age in (100, 5000, 15_000):
        found = ages.age(marks, Source(0, int(offsets[-1 - age]), 0), len(offsets))
        assert abs(found - age) <= 0.25 * age
    assert ages.age(marks, Source(1, 5, 0), 9) == ages.age(marks, None, 9) == 0


def test_a_fixed_number_of_points_covers_every_scale_of_age():
    kept = []
    for moment in range(100_000):
        kept.append(moment)
        if len(kept) > 12:
            del kept[most_redundant(kept)]
    assert {len(str(100_000 - moment)) for moment in kept} == {1, 2, 3, 4, 5, 6}
