"""The default scheme."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cercano.arrays import Floats, Indices, Mask, Memberships, Vectors
from cercano.drift.contradiction import Record, contradicted
from cercano.drift.follower import Follower
from cercano.drift.repeats import Repeats, unrepeated
from cercano.editing.judgement import upheld
from cercano.prototypes import Prototypes, Samples
from cercano.rules.vote import vote
from cercano.schemes import relabelling as R
from cercano.schemes.capacity import ANCHOR_SHARE, surplus
from cercano.schemes.relabelling import closeness, first_opinion, propagate
from cercano.schemes.scheme import Scheme, Span, Votes
from cercano.search import nearest, without_own
from cercano.search.cells import spread_rows

P = dict(k=7, kg=10, floor=0.05, b=3.0, gfloor=1.0, gb=2.0, trust=0.9, cen=0.3, mcen=0.8, mtrust=0.5, sweeps=8, bal=0.1, sharp=0.3,
         ratio=1.5, admit=0.0, edit=0.0, trail=200, tol=0.2, even=0.4, replay=4000, fence=3.0, mlearn=200)
_GOLDEN = 0.6180339887498949


@dataclass
class Pace:
    beat: int = 32
    waited: int = 0
    rate: float = 1.0
    calm_since: int = 0
    learned_at: int = 0
    fitted_on: int = 0
    reach: float = 0.0


class Anchored(Scheme):
    def start(self) -> None:
        self._pace = Pace()
        self._trim_anchors(1e-3)
        held = self.context.knowledge.held
        self._follower = Follower.fit(held.vectors, held.codes, 0)
        self._pace.fitted_on = len(held)
        self._recent = held.unlabelled()[np.arange(0)]
        self._repeats = Repeats.none(held.vectors.shape[1])
        self._record = Record.blank(self.context.knowledge.class_count)
        self._arrivals = np.zeros(self.context.knowledge.class_count)
        rows = spread_rows(len(held), 1000)
        self._set_reach(without_own(*self.context.knowledge.index.search(held.vectors[rows], 2), rows)[0])

    def _set_reach(self, distances) -> None:
        low, high = np.quantile(distances[:, 0], [0.25, 0.75]) if distances.size else (np.inf, np.inf)
        self._pace.reach = max(high + P["fence"] * (high - low), self._follower.modes.radius) if distances.size else np.inf

    def answer(self, vectors: Vectors) -> Votes:
        knowledge = self.context.knowledge
        distances, rows = knowledge.index.search(vectors, self.context.options.k or P["k"])
        shares = vote(closeness(distances, P["floor"], P["b"]), rows, knowledge.held.memberships)
        novel = distances[:, 0] > self._pace.reach
        return Votes(shares, shares.argmax(axis=1), novel, novel, distances, rows)

    def watch(self, vectors: Vectors, learnable: Mask) -> Span:
        pace = self._pace
        rows = min(len(vectors), pace.beat - pace.waited)
        wanted = learnable[:rows]
        if pace.rate < 1:
            wanted = wanted & ((self.context.tally.seen + np.arange(rows)) * _GOLDEN % 1 < pace.rate)
        pace.waited = (pace.waited + rows) % pace.beat
        return Span(rows, wanted.nonzero()[0], pace.waited == 0)

    def step(self, batch: Samples) -> None:
        follower, pace, tally, knowledge = self._follower, self._pace, self.context.tally, self.context.knowledge
        batch = batch[unrepeated(self._repeats, batch.vectors, follower.modes.radius)]
        self._recent = Samples.joined([self._recent, batch])[-(P["replay"] if not follower.motion else 400):]
        if follower.sees_drift(batch.vectors):
            tally.drift_events += 1
            knowledge.remove(np.flatnonzero(~knowledge.held.anchor))
            follower.set_off(self._recent.born[0])
            for start in range(0, len(self._recent), 50):
                follower.follow(self._recent.vectors[start : start + 50], self.context.learning)
                follower.regroup()
                self._carry(self._recent.born[start : start + 50][-1])
            pace.learned_at = max(0, tally.seen - 1000)
            pace.beat = 32
        elif follower.motion:
            follower.follow(batch.vectors, self.context.learning)
            follower.regroup()
            staleness = follower.staleness()
            if staleness > P["tol"]:
                self._carry(tally.seen)
            pace.beat = int(np.clip(pace.beat * (0.7 if staleness > 1.5 * P["tol"] else 1.1) + 1, max(32, len(knowledge) // 16), max(256, len(knowledge) // 16)))
        if follower.motion:
            pace.rate, pace.calm_since = 1.0, tally.seen
            interval = max(P["mlearn"], len(knowledge) // 2)
        else:
            if follower.lookout.lean > 0.3:
                pace.beat, pace.rate = 64, 1.0
            else:
                pace.beat = int(np.clip((tally.seen - pace.calm_since) // 16, 32, 1024))
                pace.rate = min(1.0, 256 / pace.beat)
            interval = min(len(knowledge) // 4 + (tally.seen - pace.calm_since) // 8, max(32768, len(knowledge)))
        if tally.seen - pace.learned_at >= interval:
            self._learn()
            if follower.motion:
                follower.settle(tally.seen)

    def _carry(self, now: int) -> None:
        knowledge = self.context.knowledge
        self.context.tally.movement += self._follower.staleness()
        held = knowledge.held
        carried = self._follower.carry(held.vectors, held.codes, now)
        knowledge.move(np.where((held.born > now)[:, None], held.vectors, carried))

    def _learn(self) -> None:
        context, pace, follower = self.context, self._pace, self._follower
        knowledge, tally, classes = context.knowledge, context.tally, context.knowledge.class_count
        moving = follower.motion is not None
        anchors = int(knowledge.held.anchor.sum())
        room = context.capacity - anchors
        if moving:
            room = min(room, max(P["trail"], 50 * classes))
        most = min(room // 2 + 1, room, max(64, min(1000, 100_000 * classes // anchors // 2)))
        batch = self._recent[self._recent.born > pace.learned_at]
        pace.learned_at = tally.seen
        batch = batch[-most:] if moving else batch[np.sort(spread_rows(len(batch), most))]
        if not len(batch):
            return
        if not moving:
            knowledge.index.tune(batch.vectors)
        votes = self.answer(batch.vectors)
        fit = (votes.distances[:, 0] > 0) & context.learning[votes.codes] & (votes.probabilities.max(axis=1) > P["admit"])
        if not moving:
            fit &= ~votes.novel
        else:
            fit &= votes.distances[:, 0] < 2 * pace.reach
        new = batch.labelled(votes.probabilities)[fit]
        pool = np.flatnonzero(~knowledge.held.anchor)
        if (excess := len(pool) + len(new) - room) > 0:
            going = pool[np.argsort(knowledge.held.born[pool], kind="stable")[:excess]] if moving else surplus(knowledge.held, pool, room - len(new), 0.01 * follower.modes.radius)
            knowledge.remove(going)
            tally.condensed += len(going)
            pool = np.flatnonzero(~knowledge.held.anchor)
        vectors = np.concatenate([knowledge.held.vectors[pool], new.vectors])
        opinions = first_opinion(knowledge, follower.modes, vectors, P["mcen"] if moving else P["cen"])
        codes = opinions.argmax(axis=1)
        self._arrivals = self._arrivals * 0.9 + np.bincount(codes[len(pool):], minlength=classes)
        counts = np.bincount(codes, minlength=classes)
        keep = np.ones(len(codes), bool)
        if not moving:
            cap = P["ratio"] * np.sort(counts)[(classes - 1) // 2] + 5
            order = np.argsort(codes, kind="stable")
            keep[order] = np.arange(len(codes)) - (np.cumsum(counts) - counts)[codes[order]] < cap
            keep[: len(pool)] = True
        new, opinions = new[keep[len(pool):]], opinions[keep]
        first = len(knowledge)
        knowledge.add(new)
        rows = np.concatenate([pool, np.arange(first, len(knowledge))])
        if not len(rows):
            return
        held = knowledge.held
        distances, neighbours = without_own(*knowledge.index.search(held.vectors[rows], P["kg"] + 1), rows)
        evenness = np.sort(self._arrivals + 3)[(classes - 1) // 2] / (self._arrivals.max() + 3)
        trust = P["mtrust"] if moving else P["trust"] * min(1.0, evenness / P["even"])
        weights = closeness(distances, P["gfloor"], P["gb"])
        propagate(held.memberships, rows, neighbours, weights, opinions, trust, 2 if moving else P["sweeps"], 0.0 if moving else P["bal"], P["sharp"])
        if len(rows) >= 50:
            self._set_reach(distances)
        estimates = vote(weights[len(pool):], neighbours[len(pool):], held.memberships)
        failed = ~upheld(estimates, held.memberships[first:].argmax(axis=1) if P.get("post") else new.codes, P["edit"]) if P["edit"] >= 0 else np.zeros(len(new), bool)
        knowledge.remove(first + np.flatnonzero(failed))
        tally.admitted += len(new) - int(failed.sum())
        tally.edited += int(failed.sum())
        tally.movement += 0 if moving else len(new) / len(knowledge)

    def teach(self, anchors: Prototypes, expected: Memberships) -> None:
        context, pace = self.context, self._pace
        knowledge, classes = context.knowledge, context.knowledge.class_count
        self._record = self._record.widened(classes)
        self._arrivals = np.pad(self._arrivals, (0, classes - len(self._arrivals)))
        answered = expected.argmax(axis=1)
        changed = contradicted(self._record, answered, anchors.codes, anchors.born)
        if len(knowledge):
            _, near = knowledge.index.search(anchors.vectors, P["k"])
            held = knowledge.held
            overridden = ~held.anchor[near] & (held.memberships[near].argmax(axis=2) != anchors.codes[:, None])
            knowledge.remove(np.unique(near[overridden]))
        knowledge.add(anchors)
        for code in np.flatnonzero(changed):
            held = knowledge.held
            newer = held[held.anchor & (held.born >= self._record.since[code])]
            older = np.flatnonzero((held.codes == code) & ~(held.anchor & (held.born >= self._record.since[code])))
            judges = nearest(newer.vectors, held.vectors[older], 1)[1][:, 0]
            knowledge.remove(older[newer.codes[judges] != code])
            context.tally.drift_events += 1
            pace.calm_since = context.tally.seen
        self._trim_anchors(0.01 * self._follower.modes.radius)
        held = knowledge.held
        if len(held) > context.capacity:
            pool = np.flatnonzero(~held.anchor)
            knowledge.remove(surplus(held, pool, int(0.9 * (context.capacity - held.anchor.sum())), 0.01 * self._follower.modes.radius))
        count = int(knowledge.held.anchor.sum())
        unknown = not np.isin(anchors.codes, self._follower.modes.codes).all()
        if (changed.any() and (self._follower.motion or self._follower.lookout.lean < 0.3)) or unknown or (not self._follower.motion and count > 2 * pace.fitted_on and self._follower.lookout.lean < 0.2):
            self._refit()
        context.tally.movement += changed.any() + 0.05 * (answered != anchors.codes).sum()

    def _refit(self) -> None:
        held = self.context.knowledge.held
        self._pace.fitted_on = int(held.anchor.sum())
        held = held if self._follower.motion else held[held.anchor]
        self._follower.refit(held.vectors, held.codes)

    def _trim_anchors(self, epsilon: float) -> None:
        knowledge, most = self.context.knowledge, int(self.context.capacity * ANCHOR_SHARE)
        anchors = np.flatnonzero(knowledge.held.anchor)
        if len(anchors) > most:
            knowledge.remove(surplus(knowledge.held, anchors, most, epsilon))

    def brought_forward(self, samples: Samples, codes: Indices | None = None) -> Vectors:
        codes = np.full(len(samples), -1) if codes is None else codes
        return self._follower.brought_forward(samples.vectors, samples.born, codes)

    def drop_samples(self, ids: set[str]) -> None:
        self._recent = self._recent[~self._recent.having(ids)]

    def recode(self, codes: Indices) -> None:
        classes = self.context.knowledge.class_count
        self._record, self._arrivals = Record.blank(classes), np.zeros(classes)
        self._refit()

    def state(self) -> dict[str, Any]:
        return {"pace": vars(self._pace), "follower": self._follower.state(), "recent": self._recent.state(),
                "repeats": self._repeats, "record": self._record, "arrivals": self._arrivals}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._pace, self._follower = Pace(**state["pace"]), Follower.from_state(state["follower"])
        self._recent, self._repeats = Samples.from_state(state["recent"]), Repeats(*state["repeats"])
        self._record, self._arrivals = Record(*state["record"]), state["arrivals"]
