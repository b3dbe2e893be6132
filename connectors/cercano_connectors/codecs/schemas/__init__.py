"""Values that only a schema makes readable."""
