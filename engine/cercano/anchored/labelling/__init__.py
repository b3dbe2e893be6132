"""Learning from its own labels, within the capacity. Start at `rounds.py`."""
