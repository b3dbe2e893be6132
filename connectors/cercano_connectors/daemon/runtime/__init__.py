"""The process, its start, its loop, and its two roles: leader and replica."""
