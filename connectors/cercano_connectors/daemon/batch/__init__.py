"""One transaction: what it reads, what it writes, and how it commits."""
