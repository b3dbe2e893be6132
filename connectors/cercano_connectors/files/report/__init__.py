"""An evaluation in words, as a table, and as one self-contained page."""
