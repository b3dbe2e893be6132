"""Rules: a neighbourhood, a vote and a reject."""
