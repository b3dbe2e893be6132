"""A named daemon as the commands see it."""
