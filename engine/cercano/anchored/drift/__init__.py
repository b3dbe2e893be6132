"""Noticing that classes move, and following them without true labels."""
