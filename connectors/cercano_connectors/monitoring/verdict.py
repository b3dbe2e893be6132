"""One word on an instance's health, and its cause. The page adds a fourth: unreachable."""

from typing import Literal

from cercano_connectors.monitoring.monitor import Monitor

SILENT_SECONDS = 15.0  # without progress; longer than a rebalance around a dead instance
BEHIND_SECONDS, BEHIND_RECORDS = 5.0, 1000  # the lag must exceed both
_RATE_LOOKS = 10


def verdict(monitor: Monitor) -> tuple[Literal["healthy", "behind", "failing"], str]:
    age, lag = monitor.progress_age, sum(monitor.lag.values())
    if failure := monitor.failure:
        return "failing", f"{failure} (no progress for {age:.0f} s)"
    if monitor.stalled or (monitor.ready and age > SILENT_SECONDS):
        return "failing", f"no progress for {age:.0f} s"
    if not monitor.ready:
        return "behind", "starting, and restoring the model"
    if not monitor.serving:
        return "behind", "waiting for the group to give it partitions"
    if lag > max(BEHIND_RECORDS, BEHIND_SECONDS * _rate(monitor)):
        return "behind", f"{lag:,} records are waiting"
    if monitor.solo and monitor.leader:
        return "healthy", "leading, and answering alone while the classes move"
    if monitor.solo:
        return "healthy", "standing by while the classes move"
    return "healthy", "leading" if monitor.leader else "following"


def _rate(monitor: Monitor) -> float:
    """Samples answered a second, of late."""
    looks = monitor.recent()[0][-_RATE_LOOKS:]
    if len(looks) < 2 or looks[-1].seconds <= looks[0].seconds:
        return 0.0
    first, last = (each.confident + each.uncertain + each.novel for each in (looks[0], looks[-1]))
    return (last - first) / (looks[-1].seconds - looks[0].seconds)
