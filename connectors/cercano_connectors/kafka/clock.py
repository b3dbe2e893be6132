"""Time as an argument, so that a simulation can run minutes of timeouts in no time."""

import time


class Clock:
    def now(self) -> float:
        """Seconds that never run backwards, for intervals and deadlines."""
        return time.monotonic()

    def timestamp(self) -> int:
        """Milliseconds since 1970, as on a record."""
        return time.time_ns() // 1_000_000

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
