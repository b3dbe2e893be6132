"""A fitted space: from the raw matrix to the vectors among which distances are measured."""

from cercano.space.space import Space

__all__ = ["Space"]
