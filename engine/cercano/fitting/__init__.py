"""Fitting a feature space to a seed. A stored model needs none of this to answer."""

from cercano.fitting.named import fit_space

__all__ = ["fit_space"]
