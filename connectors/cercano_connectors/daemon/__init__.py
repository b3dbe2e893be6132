"""The daemon. Start at `runtime/loop.py`; `batch/committer.py` holds the commit order."""
