"""The published schemes."""
