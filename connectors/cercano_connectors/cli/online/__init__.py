"""The commands that run a daemon, or reach one through its topics."""
