"""Condensing: keep a few prototypes that stand for the rest."""
