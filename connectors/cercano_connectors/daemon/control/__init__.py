"""The commands of NAME.control, and how the leader carries them out."""
