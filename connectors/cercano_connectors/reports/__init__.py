"""Results for people to read: summaries, an HTML page and plots."""
