"""The order of records, and the ages of samples, against plain references."""

import heapq

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano.support.spacing import most_redundant
from cercano_connectors.formats import Source
from cercano_connectors.log import Parcel, Place, Run
from cercano_connectors.log.memory import MemoryLog
from cercano_connectors.service import ages, inbox
from cercano_connectors.service.inbox import Inbox
from cercano_connectors.service.ordering import events
from cercano_connectors.service.topics import Topics
from tests.service.world import SteppedClock

TOPICS = Topics("n", "in", 1)
PLACES = [Place("in", 0), Place("in", 1), Place("in", 2), TOPICS.feedback]
QUICK = settings(derandomize=True, deadline=None, max_examples=60)


def run_of(place, timestamps):
    count = len(timestamps)
    values = [f"{place}{offset}".encode() for offset in range(count)]
    return Run(place, list(range(count)), timestamps, [None] * count, values, [None] * count)


def applied(runs):
    return [value for event in events(runs, TOPICS) for value in event.values]


def log_of(runs, clock):
    log = MemoryLog(clock)
    log.create("in", 3, {})
    log.create("n.feedback", 1, {})
    for run in runs:
        for timestamp, value in zip(run.timestamps, run.values, strict=True):
            clock.seconds = (timestamp + 0.5) / 1000
            log.write(Parcel(run.place, [value]))
    return log


@QUICK
@given(
    st.permutations(range(40)),
    st.lists(st.integers(0, 3), min_size=40, max_size=40),
    st.integers(1, 50),
)
def test_batches_of_any_size_take_the_earliest_head_each_time(times, owners, most):
    runs = [
        run_of(place, [time for time, owner in zip(times, owners, strict=True) if owner == at])
        for at, place in enumerate(PLACES)
    ]
    heads = (zip(run.timestamps, run.values, strict=True) for run in runs)
    expected = [value for _, value in heapq.merge(*heads)]
    assert applied([run for run in runs if run]) == expected

    clock = SteppedClock()
    box = Inbox(log_of(runs, clock).reader("n", 0), dict.fromkeys(PLACES, 0), TOPICS, clock)
    box.fill(0)
    batches = list(iter(lambda: applied(box.take(most)), []))
    assert [value for batch in batches for value in batch] == expected
    assert max(map(len, batches)) == min(most, 40)


def test_within_a_millisecond_partitions_take_turns_and_true_labels_come_last():
    runs = [run_of(place, [5, 5]) for place in (PLACES[3], PLACES[1], PLACES[0])]
    order = b" ".join(applied(runs))
    assert order == b"in[0]0 in[1]0 in[0]1 in[1]1 n.feedback[0]0 n.feedback[0]1"


def test_a_partition_with_known_lag_is_awaited_but_not_for_ever():
    clock = SteppedClock()
    log = log_of([run_of(PLACES[0], [9])], clock)
    blocker = log.transactor("upstream")
    blocker.begin()
    blocker.send([Parcel(PLACES[1], [b"open"])])
    box = Inbox(log.reader("n", 0), dict.fromkeys(PLACES, 0), TOPICS, clock)
    box.fill(0)
    box.fill(inbox.MAX_IDLE / 2)
    assert box.take(10) == []
    box.fill(inbox.MAX_IDLE)
    assert applied(box.take(10)) == [b"in[0]0"]


def test_fetching_stops_while_nothing_is_taken(monkeypatch):
    monkeypatch.setattr(inbox, "HELD_BYTES", 100_000)
    clock = SteppedClock()
    log = log_of([], clock)
    log.write(Parcel(PLACES[0], [bytes(100)] * 20_000))
    box = Inbox(log.reader("n", 0), dict.fromkeys(PLACES, 0), TOPICS, clock)
    for _ in range(10):
        box.fill(0)
    assert len(box.waiting(PLACES[0])) == 10_000  # one poll


def test_a_batch_is_bounded_by_its_samples_and_not_only_by_its_bytes():
    clock = SteppedClock()
    log = log_of([], clock)
    array = b"[%b]" % b",".join([b"{}"] * 1000)
    log.write(Parcel(PLACES[0], [b"{}"] * 5000 + [array] * 100 + [None]))
    box = Inbox(log.reader("n", 0), dict.fromkeys(PLACES, 0), TOPICS, clock)
    box.fill(0)
    batches = list(iter(lambda: applied(box.take(20_000)), []))
    assert list(map(len, batches)) == [5026, 30, 30, 15]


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
