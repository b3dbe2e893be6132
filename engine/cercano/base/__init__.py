"""The knowledge base, and what it holds: prototypes, classes and true labels."""
