"""When the leader stores the model: seldom while it is calm, promptly while it moves."""

from cercano.learner import Learner

CALM_SECONDS = 60.0
ALONE_SECONDS = 2.0  # with no replicas, only a restore or an export reads a fresh version
REPLAY_SECONDS = 1.0  # of learning that a restore may have to do again


class Schedule:
    """Pauses grow with the time that storing takes, so storing takes a bounded share of it."""

    def __init__(self, learner: Learner, now: float, has_replicas: bool) -> None:
        self._prompt = 0.0 if has_replicas else ALONE_SECONDS
        self._last_cost = 0.0
        self.stored(learner, now, 0.0)

    def stored(self, learner: Learner, now: float, cost: float) -> None:
        self._at, self._movement = now, learner.movement
        # One slow store, such as the first on a new connection, must not keep replicas stale.
        self._cost, self._last_cost = min(cost, self._last_cost), cost
        self._is_taught = False
        self._work = 0.0

    def applied(self, seconds: float, has_true_labels: bool) -> None:
        self._work += seconds
        self._is_taught |= has_true_labels

    def is_stale(self, learner: Learner) -> bool:
        return self._is_taught or learner.movement - self._movement >= 1

    def reason(self, learner: Learner, now: float) -> str | None:
        """Why a model that has changed is due to be stored, if it is."""
        since = now - self._at
        if self.is_stale(learner) and since >= max(self._prompt, 3 * self._cost):
            return "true labels" if self._is_taught else "movement"
        is_long = since >= max(CALM_SECONDS, 100 * self._cost)
        return "routine" if is_long or self._work >= max(REPLAY_SECONDS, 10 * self._cost) else None
