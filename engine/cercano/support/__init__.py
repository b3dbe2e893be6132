"""Small tools that know nothing of learning: array types, compiling, hashing, checks."""
