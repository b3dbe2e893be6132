"""Tables in files and pipes, as arrays, and back."""
