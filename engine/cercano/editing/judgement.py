"""The test of stochastic Wilson editing, for a caller that already holds the votes."""

import numpy as np

from cercano.rules.rejects import TIE
from cercano.support.arrays import Indices, Mask, Memberships


def upheld(estimates: Memberships, codes: Indices, threshold: float = 0.0) -> Mask:
    """Mark the rows whose own class is the likeliest, and likelier than `threshold`.

    >>> upheld(np.array([[0.7, 0.3], [0.55, 0.45], [0.2, 0.8]]), np.array([0, 0, 0]), 0.6)
    array([ True, False, False])
    """
    own = estimates[np.arange(len(codes)), codes]
    return (own >= estimates.max(axis=1) - TIE) & (own > threshold + TIE)
