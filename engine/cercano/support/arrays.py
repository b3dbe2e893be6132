"""Names for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]  # (rows, features) in the feature space, C-contiguous
Memberships = NDArray[np.float32]  # (rows, classes); each row sums to 1
Distances = NDArray[np.float32]  # plain Euclidean distances, never their squares
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

Label = str | int | float | bool
SampleId = str | int
