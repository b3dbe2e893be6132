"""The settings of the daemon and its commands, and where they come from."""
