"""Fitting a feature space to a seed. A stored model needs none of this to answer."""

from cercano.fitting.named import first_step, fit_space

__all__ = ["first_step", "fit_space"]
