"""A sketch of the classes: each is one round cloud, or a few. These clouds are its modes."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from cercano.support.arrays import Floats, Indices, Mask, Memberships, Vectors
from cercano.support.jit import kernel, summing_kernel

MOST_PER_CLASS = 4
FAR = 4.0  # times the usual square: a sample beyond this belongs to no mode
_OWN_CLASS_BONUS = 10.0  # in squared deviations, when a row picks the mode that carries it
_FEATURES_A_BORDER = 6


class Modes(NamedTuple):
    """Gaussians that share their shape: mode m has variance spreads[m] * variance[feature]."""

    centres: Annotated[Floats, "modes width"]
    spreads: Annotated[Floats, "modes"]
    shares: Annotated[Floats, "modes"]  # of the stream; they sum to 1
    codes: Annotated[Indices, "modes", "classes"]  # the class of each
    variance: Annotated[Floats, "width"]
    dimensions: float  # how many independent features the clouds behave like

    @property
    def radius(self) -> float:
        """The typical distance from a sample to the centre of its mode."""
        return math.sqrt(self.variance.sum() * (self.spreads * self.shares).sum())

    def select(self, rows: Indices) -> "Modes":
        """A copy with these modes."""
        shares = self.shares[rows] / self.shares[rows].sum()
        own = self.centres[rows], self.spreads[rows], shares, self.codes[rows]
        return Modes(*own, self.variance.copy(), self.dimensions)

    def copy(self) -> "Modes":
        return self.select(np.arange(len(self.codes)))

    def precision(self) -> Floats:
        return precision_of(self.variance)


@kernel
def precision_of(variance: Floats) -> Floats:
    """One over each variance, drawn towards their mean so that no quiet feature takes over."""
    return 1 / (0.93 * variance + 0.07 * variance.mean())


@summing_kernel
def weighted_square(vector: Vectors, centre: Floats, precision: Floats) -> float:
    total = 0.0
    for feature in range(len(centre)):
        total += (vector[feature] - centre[feature]) ** 2 * precision[feature]
    return total


@kernel
def squares_to_modes(vectors: Vectors, centres: Floats, precision: Floats) -> Floats:
    squares = np.empty((len(vectors), len(centres)))
    for row in range(len(vectors)):
        for mode in range(len(centres)):
            squares[row, mode] = weighted_square(vectors[row], centres[mode], precision)
    return squares


@kernel
def usual_square(width: int) -> float:
    """A squared distance to a mode's centre, in its spread, that its samples seldom pass."""
    return width + 5 * math.sqrt(2 * width)


@kernel
def mode_votes(modes: Modes, vectors: Vectors, classes: int) -> tuple[Memberships, Mask]:
    """How likely each class is for each row, by the modes alone; and the rows far from them all."""
    costs = squares_to_modes(vectors, modes.centres, precision_of(modes.variance))
    width = vectors.shape[1]
    fixed = width * np.log(modes.spreads) - 2 * np.log(modes.shares)
    shares, far = np.zeros((len(costs), classes), np.float32), np.ones(len(costs), np.bool_)
    for row in range(len(costs)):
        for mode in range(len(fixed)):
            square = costs[row, mode] / modes.spreads[mode]
            far[row] &= square > FAR * usual_square(width)
            costs[row, mode] = square + fixed[mode]
        least, total = costs[row].min(), 0.0
        for mode, code in enumerate(modes.codes):
            likelihood = math.exp((least - costs[row, mode]) / 2)
            shares[row, code] += likelihood
            total += likelihood
        for code in range(classes):
            shares[row, code] /= total
    return shares, far


@kernel
def largest_shift(modes: Modes, shifts: Floats) -> float:
    """In deviations; less in many features, where a centre's jitter seldom crosses a border."""
    precision, largest = precision_of(modes.variance), 0.0
    origin = np.zeros(len(precision), np.float32)
    for mode, spread in enumerate(modes.spreads):
        largest = max(largest, weighted_square(origin, shifts[mode], precision) / spread)
    return math.sqrt(largest / max(1, len(precision) / _FEATURES_A_BORDER))


@kernel
def carried(modes: Modes, shifts: Floats, vectors: Vectors, codes: Indices) -> Vectors:
    """Each row plus the shift of its mode: one of its class, unless it clearly lay in another.

    The modes have made their shifts already.
    """
    width, moved = vectors.shape[1], np.empty_like(vectors)
    squares = squares_to_modes(vectors, modes.centres - shifts, precision_of(modes.variance))
    size_costs = width * np.log(modes.spreads)
    bonus = _OWN_CLASS_BONUS * max(1, width / _FEATURES_A_BORDER)
    for row in range(len(vectors)):
        carrier, least = 0, math.inf
        for mode, spread in enumerate(modes.spreads):
            cost = squares[row, mode] / spread + size_costs[mode]
            cost -= bonus * (modes.codes[mode] == codes[row])
            if cost < least:
                carrier, least = mode, cost
        for at in range(width):
            moved[row, at] = vectors[row, at] + shifts[carrier, at]
    return moved


@kernel
def brought_forward(
    modes: Modes, travels: Vectors, places: Floats, vectors: Vectors, codes: Indices
) -> Vectors:
    """Each row carried by all the `travels` since its place among them."""
    moved, shifts = np.empty_like(vectors), np.empty(modes.centres.shape)
    for row, place in enumerate(places):
        before, after = travels[int(place)], travels[math.ceil(place)]
        for mode in range(len(shifts)):
            for at in range(vectors.shape[1]):
                then = before[mode, at] + (place % 1) * (after[mode, at] - before[mode, at])
                shifts[mode, at] = travels[-1, mode, at] - then
        moved[row] = carried(modes, shifts, vectors[row : row + 1], codes[row : row + 1])[0]
    return moved
