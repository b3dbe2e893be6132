"""Keeping every answer close to the model of its own time, while classes move.

Instances that share the partitions run through them at their own speeds, and a replica's model
is a moment old. That is harmless while the model rests. Once it moves faster than they can
follow, the leader goes *solo*: it answers all partitions in timestamp order, and the replicas stand
by. That is as exact as one instance, and far quicker than passing versions round in lockstep.
Movement decides it, never a record's timestamp, which a producer may get wrong.

No partition ever has two readers:

- A replica reads only if the manifest, as its term begins, is not solo.
- A leader reads all only if that manifest is solo. Whoever makes it so then leaves the group, so
  the generation in which replicas were reading is over, and its commits are refused.
- A leader that ends solo does so with its last offsets, and begins a new term.
"""

from collections.abc import Sequence

from cercano_connectors.daemon.learning.model import Applied, Heard, Model
from cercano_connectors.daemon.term import Term

# In units of `Learner.movement`. A version is due at 1, so replicas that keep up stay under this.
MAX_DRIFT = 2.0
CALM_SECONDS = 30.0
CALM_DRIFT = 5.0  # in that time; sharing starts again below it


class Pace:
    """The leader's watch over its model's drift."""

    def __init__(self, term: Term, model: Model) -> None:
        self._term = term
        self._others = sorted(set(term.inputs) - set(term.own))
        self._last = model.drift
        self._start_over()

    def is_outpacing(self, model: Model, applied: Sequence[Applied]) -> bool:
        """Whether this batch took the model too far from the replicas, or they from it."""
        step, self._last = max(0.0, model.drift - self._last), model.drift
        self._drift += step
        if not self._others:
            return False
        reports = [report for each in applied if isinstance(each, Heard) for report in each.reports]
        if any(report.is_outpaced for report in reports):
            return True
        self._heard.update(*(report.partitions for report in reports))
        if self._drift < MAX_DRIFT:
            return False
        if not _has_met_drift(model):
            self._start_over()
            return False
        if step >= MAX_DRIFT:
            return True
        # A partition that has records, and was not heard of meanwhile, is a dead instance's.
        silent = [at for at in self._others if at.number not in self._heard]
        ends = self._term.log.stable_ends(silent)
        committed = self._term.fetch_committed(silent)
        self._start_over()
        return any(committed.get(partition, 0) < end for partition, end in ends.items())

    def is_calm(self) -> bool:
        if self._term.clock.now() - self._since < CALM_SECONDS:
            return False
        drift = self._drift
        self._start_over()
        return drift < CALM_DRIFT

    def _start_over(self) -> None:
        self._since, self._drift = self._term.clock.now(), 0.0
        self._heard: set[int] = set()


def is_outpaced(model: Model) -> bool:
    """Whether a replica's own samples have taken its model too far from the stored version."""
    if model.drift >= MAX_DRIFT and not _has_met_drift(model):
        model.drift = 0.0
    return model.drift >= MAX_DRIFT


def _has_met_drift(model: Model) -> bool:
    """A young model also moves as it fills in, which leaves a copy of it right."""
    return model.learner.stats().drift_events > 0
