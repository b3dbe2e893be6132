"""The daemon. Start at `daemon.py`; `committer.py` holds the order on which exactly-once rests."""
