"""The loop of the default scheme. docs/learning.md tells why it is as it is."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import convert

from cercano.anchored.corrections import claimed, old_verdicts, outdated, overridden
from cercano.anchored.displacement import displacements
from cercano.anchored.drift.contradiction import Record
from cercano.anchored.drift.follower import Follower
from cercano.anchored.drift.repeats import Repeats, unrepeated
from cercano.anchored.kinship import kinship
from cercano.anchored.pace import CARRY_AT, Pace
from cercano.anchored.recent import Recent
from cercano.anchored.rounds import AT_REST, MOVING, Round
from cercano.base.prototypes import Prototypes, Samples
from cercano.rules.vote import fading_weights, vote
from cercano.scheme.capacity import ANCHOR_SHARE, surplus
from cercano.scheme.interface import Scheme, Span, Votes
from cercano.search import without_own
from cercano.search.centres import spread_rows
from cercano.support.arrays import Distances, Floats, Indices, Mask, Memberships, Vectors
from cercano.support.stored_arrays import alike, filled_like

_SPARSE = 20  # prototypes a class
_FENCE = 3  # interquartile ranges above the upper quartile of neighbour distances: novel
_FENCE_ROWS = 50
_FEWEST_NEWCOMERS, _MOST_NEWCOMERS = 64, 1000  # a round
_FEW_ANCHORS = 30  # a class; the more there are, the less self-labelled prototypes can add
_MOVING_ROOM, _MOVING_ROOM_PER_CLASS = 200, 50
_LEAST_KINSHIP = 3.5  # below it, self-labelling loses about as much as it gains
_REPLAY_STEP = 50
_TRIMMED_TO = 0.9  # of a limit that was passed, so that the next trim is some way off
_SAMPLES_PER_TUNING = 6  # for each prototype


class Anchored(Scheme):
    """Answers by the stochastic rule, watches or follows drift each step, and learns each round."""

    _repeats: Repeats
    _record: Record
    _arrivals: Floats

    def start(self) -> None:
        knowledge = self.context.knowledge
        self._follower = Follower.fit(knowledge.held.vectors, knowledge.held.codes)
        self._condense(np.arange(len(knowledge)), int(ANCHOR_SHARE * self.context.capacity))
        self._pace, self._reach = Pace(), math.inf
        self._recent = Recent(knowledge.held.unlabelled().emptied())
        self._start_counts()
        if len(knowledge) > 1:
            rows = spread_rows(len(knowledge), 1000)
            found = knowledge.index.search(knowledge.held.vectors[rows], 2)
            self._set_reach(without_own(*found, rows)[0][:, 0])

    def answer(self, vectors: Vectors) -> Votes:
        knowledge = self.context.knowledge
        # Self-labelled memberships are averages already; true labels still need averaging.
        k, fade = 7, 3 - 2 * int(np.count_nonzero(knowledge.held.anchor)) / len(knowledge)
        if len(knowledge) < _SPARSE * knowledge.class_count:
            k, fade = 3, 0  # further neighbours would only favour the tightest class
        distances, rows = knowledge.index.search(vectors, self.context.options.k or k)
        shares = vote(fading_weights(distances, fade=fade), rows, knowledge.held.memberships)
        novel = distances[:, 0] > self._reach
        return Votes(shares, shares.argmax(axis=1), novel, novel, distances, rows)

    def watch(self, vectors: Vectors, learnable: Mask) -> Span:
        return self._pace.span(learnable, self.context.tally.seen)

    def step(self, batch: Samples) -> None:
        follower, knowledge, seen = self._follower, self.context.knowledge, self.context.tally.seen
        anchors = int(np.count_nonzero(knowledge.held.anchor))
        batch = batch[unrepeated(self._repeats, batch.vectors, follower.radius)]
        self._recent.add(batch)
        if follower.moving:
            lag = self._follow(batch.vectors, seen)
            self._pace.keep_up(seen, lag, len(knowledge))
        elif follower.sees_drift(batch.vectors):
            self._meet_drift()
        else:
            # Drift shows late, so the shorter the calm has lasted, the sooner a copy may be stale.
            self.context.tally.movement += 2 * self._pace.share_of_calm(seen)
            self._pace.rest(seen, follower.suspects_drift, anchors)
        if self._pace.round_is_due(seen, anchors, len(knowledge) - anchors, follower.moving):
            self._learn()
            follower.settle(seen)

    def teach(self, anchors: Prototypes, expected: Memberships) -> None:
        knowledge, tally = self.context.knowledge, self.context.tally
        if new_classes := knowledge.class_count - len(self._arrivals):
            self._record = self._record.widened(new_classes)
            self._arrivals = np.pad(self._arrivals, (0, new_classes))
        codes = anchors.codes
        changes = self._record.changes(old_verdicts(knowledge, anchors), codes, anchors.born)
        if len(knowledge):
            knowledge.remove(overridden(knowledge, anchors, self._reach))
        knowledge.add(anchors)
        if new_classes:
            knowledge.remove(claimed(knowledge, knowledge.class_count - new_classes))
        for code, since in changes.items():
            knowledge.remove(outdated(knowledge.held, code, since))
        self._hold_capacity()
        if self._follower.is_outdated(codes, changed=bool(changes)):
            self._refit()
        if changes or new_classes:
            self._pace.calm_since = tally.seen
        tally.drift_events += bool(changes)
        tally.movement += bool(changes) + 0.05 * int((expected.argmax(axis=1) != codes).sum())

    def brought_forward(self, samples: Samples, codes: Indices | None = None) -> Vectors:
        codes = np.full(len(samples), -1) if codes is None else codes
        return self._follower.brought_forward(samples.vectors, samples.born, codes)

    def drop_samples(self, ids: set[str]) -> None:
        recent = self._recent.samples()
        if (dropped := recent.having(ids)).any():
            self._recent = Recent(recent[~dropped])
            self._repeats = Repeats.none(recent.vectors.shape[1])

    def start_over(self) -> None:
        self._start_counts()
        self._refit()

    def awaits_true_labels(self) -> bool:
        # After drift, even a poor guess at the present beats holding on to the past.
        context = self.context
        return not context.tally.drift_events and kinship(context.knowledge) < _LEAST_KINSHIP

    def displacement(self) -> Floats:
        return displacements(self.context.knowledge.held, self._follower)

    def state(self) -> dict[str, Any]:
        return {
            "follower": self._follower.state(),
            "pace": vars(self._pace),
            "reach": self._reach,
            "recent": self._recent.samples().state(),
            "repeats": self._repeats._asdict(),
            "record": self._record._asdict(),
            "arrivals": self._arrivals,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        knowledge = self.context.knowledge
        no_samples = knowledge.held.unlabelled().emptied()
        width, classes = no_samples.vectors.shape[1], knowledge.class_count
        self._follower = Follower.from_state(state["follower"], width, classes)
        self._pace, self._reach = convert(state["pace"], Pace), float(state["reach"])
        self._recent = Recent(no_samples.like(state["recent"]))
        self._start_counts()
        self._repeats = filled_like(self._repeats, state["repeats"])
        self._record = filled_like(self._record, state["record"])
        self._arrivals = alike(self._arrivals, state["arrivals"])

    def _start_counts(self) -> None:
        knowledge = self.context.knowledge
        self._repeats = Repeats.none(knowledge.held.vectors.shape[1])
        self._record = Record.blank(knowledge.class_count)
        self._arrivals = np.zeros(knowledge.class_count)

    def _meet_drift(self) -> None:
        """Learn quickly again, and carry the classes if their modes can stand for them."""
        tally = self.context.tally
        tally.drift_events += 1
        self._pace.quicken(tally.seen)
        if self._follower.is_faithful:
            self._catch_up()
        else:
            self._follower.watch_afresh()

    def _catch_up(self) -> None:
        """Drift shows only after a while, so follow the recent samples from their start."""
        knowledge, recent = self.context.knowledge, self._recent.samples()
        self._drop(self._self_labelled())  # learned on the move, and so smeared along the way
        self._follower.set_off(recent.born[0])
        step = max(_REPLAY_STEP, len(knowledge) // 16)
        for start in range(0, len(recent), step):
            stretch = recent[start : start + step]
            self._follow(stretch.vectors, stretch.born[-1])
        self._pace.learned_at -= len(recent)  # a round is due at once

    def _follow(self, vectors: Vectors, now: int) -> float:
        """Move the modes, and the prototypes if they lag too far. Returns how far they lagged."""
        knowledge = self.context.knowledge
        lag = self._follower.follow(vectors, self.context.learning)
        if lag > CARRY_AT:
            held = knowledge.held
            codes = held.codes
            carried = self._follower.carry(held.vectors, codes, now)
            staying = (held.born > now) | ~self.context.learning[codes]
            carried[staying] = held.vectors[staying]
            knowledge.move(carried)
            self.context.tally.movement += lag
        return lag

    def _learn(self) -> None:
        context, pace, moving = self.context, self._pace, self._follower.moving
        knowledge, seen = context.knowledge, context.tally.seen
        pool = self._self_labelled()
        room = context.capacity - len(knowledge) + len(pool)
        if moving:
            room = min(room, max(_MOVING_ROOM, _MOVING_ROOM_PER_CLASS * knowledge.class_count))
        batch = self._newcomers(room)
        pace.learned_at, pace.filled = seen, len(pool) + len(batch) > room
        if not len(batch):
            return
        if seen >= pace.next_tuning:
            knowledge.index.tune(batch.vectors)
            pace.next_tuning = seen + _SAMPLES_PER_TUNING * max(len(knowledge), 1000)
        if self.awaits_true_labels():
            return
        votes = self.answer(batch.vectors)
        fit = ~votes.novel & (votes.distances[:, 0] > 0) & context.learning[votes.codes]
        new = batch.labelled(votes.probabilities)[fit]
        if moving:
            oldest_first = pool[np.argsort(knowledge.held.born[pool], kind="stable")]
            self._drop(oldest_first[: max(0, len(pool) + len(new) - room)])
        else:
            self._condense(pool, room - len(new))
            context.tally.movement += len(new) / len(knowledge)
        trust = MOVING if moving else AT_REST
        distances = Round(context, self._follower.modes, self._arrivals, trust).learn(new)
        if len(distances) >= _FENCE_ROWS:
            self._set_reach(distances)

    def _newcomers(self, room: int) -> Samples:
        """Some of the samples since the last round: the latest, if the classes move."""
        knowledge, recent = self.context.knowledge, self._recent.samples()
        need = min(1, _FEW_ANCHORS * knowledge.class_count / knowledge.held.anchor.sum()) ** 2
        most = min(max(_FEWEST_NEWCOMERS, int(need * _MOST_NEWCOMERS)), (room + 1) // 2)
        rows = np.flatnonzero(recent.born > self._pace.learned_at)
        if self._follower.moving:
            return recent[rows[max(0, len(rows) - most) :]]
        random = np.random.default_rng([self.context.options.random_state, len(knowledge)])
        return recent[random.permutation(rows)[:most]]

    def _set_reach(self, distances: Distances) -> None:
        low, high = np.sort(distances)[[len(distances) // 4, 3 * len(distances) // 4]].tolist()
        # Near copies make neighbours close without making a class any smaller.
        self._reach = max(high + _FENCE * (high - low), self._follower.radius)

    def _refit(self) -> None:
        held = self.context.knowledge.held
        self._follower.refit(held.vectors[held.anchor], held.codes[held.anchor])

    def _hold_capacity(self) -> None:
        knowledge, capacity = self.context.knowledge, self.context.capacity
        if knowledge.held.anchor.sum() > ANCHOR_SHARE * capacity:
            most = max(int(_TRIMMED_TO * ANCHOR_SHARE * capacity), knowledge.class_count)
            self._condense(np.flatnonzero(knowledge.held.anchor), most)
        if len(knowledge) > capacity:
            room = capacity - knowledge.held.anchor.sum()
            self._condense(np.flatnonzero(~knowledge.held.anchor), int(_TRIMMED_TO * room))

    def _self_labelled(self) -> Indices:
        """The rows that learning may drop: not anchors, nor of a frozen class."""
        held = self.context.knowledge.held
        return np.flatnonzero(~held.anchor & self.context.learning[held.codes])

    def _condense(self, rows: Indices, total: int) -> None:
        held, epsilon = self.context.knowledge.held, 0.01 * self._follower.radius
        self._drop(surplus(held, rows, total, epsilon))

    def _drop(self, rows: Indices) -> None:
        self.context.knowledge.remove(rows)
        self.context.tally.condensed += len(rows)
