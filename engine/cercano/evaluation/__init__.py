"""Measuring learners and reducers on rows whose labels are known."""
