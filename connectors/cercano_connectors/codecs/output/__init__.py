"""The records that the daemon writes: answers, reviews and dead letters."""
