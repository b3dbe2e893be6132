"""Editing: drop the prototypes that their neighbours contradict."""
