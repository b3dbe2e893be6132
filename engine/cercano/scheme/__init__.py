"""What every learning loop shares. Start at `interface.py`."""
