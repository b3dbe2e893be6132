"""Matrix products in which a sample's result cannot depend on the samples beside it.

BLAS rounds a row differently in different batches. Here each sample is a column, and so has a
SIMD lane to itself, in which its sums always take the same order.
"""

import numpy as np

from cercano.support.arrays import Vectors
from cercano.support.jit import fused_kernel

LANES = 64  # samples at a time: their columns stay in the fastest cache


@fused_kernel
def product(matrix: Vectors, columns: Vectors) -> Vectors:
    """`matrix @ columns`."""
    sums = blank_sums(len(matrix), columns)
    add_product(sums, matrix, 0, columns)
    return sums[: len(matrix)]


@fused_kernel
def blank_sums(rows: int, columns: Vectors) -> Vectors:
    """Zeros for so many rows, and spare ones up to a multiple of four."""
    return np.zeros((rows + -rows % 4, columns.shape[1]), np.float32)


@fused_kernel
def add_product(sums: Vectors, matrix: Vectors, first: int, columns: Vectors) -> None:
    """Add `matrix[:, first:] @ columns`. Blocks of four by four spare loads and stores."""
    rows, terms = len(matrix), len(columns)
    whole, last = terms - terms % 4, rows - 1
    for row in range(0, rows, 4):
        a, b = matrix[row, first:], matrix[min(row + 1, last), first:]
        c, d = matrix[min(row + 2, last), first:], matrix[min(row + 3, last), first:]
        sum_a, sum_b, sum_c, sum_d = sums[row], sums[row + 1], sums[row + 2], sums[row + 3]
        for at in range(0, whole, 4):
            a0, a1, a2, a3 = a[at], a[at + 1], a[at + 2], a[at + 3]
            b0, b1, b2, b3 = b[at], b[at + 1], b[at + 2], b[at + 3]
            c0, c1, c2, c3 = c[at], c[at + 1], c[at + 2], c[at + 3]
            d0, d1, d2, d3 = d[at], d[at + 1], d[at + 2], d[at + 3]
            for lane in range(columns.shape[1]):
                p, q = columns[at, lane], columns[at + 1, lane]
                r, s = columns[at + 2, lane], columns[at + 3, lane]
                sum_a[lane] = sum_a[lane] + a0 * p + a1 * q + a2 * r + a3 * s
                sum_b[lane] = sum_b[lane] + b0 * p + b1 * q + b2 * r + b3 * s
                sum_c[lane] = sum_c[lane] + c0 * p + c1 * q + c2 * r + c3 * s
                sum_d[lane] = sum_d[lane] + d0 * p + d1 * q + d2 * r + d3 * s
        for at in range(whole, terms):
            a0, b0, c0, d0 = a[at], b[at], c[at], d[at]
            for lane in range(columns.shape[1]):
                p = columns[at, lane]
                sum_a[lane] += a0 * p
                sum_b[lane] += b0 * p
                sum_c[lane] += c0 * p
                sum_d[lane] += d0 * p


@fused_kernel
def squared_lengths(columns: Vectors) -> Vectors:
    lengths = np.zeros(columns.shape[1], np.float32)
    for at in range(len(columns)):
        for lane in range(len(lengths)):
            lengths[lane] += columns[at, lane] * columns[at, lane]
    return lengths


@fused_kernel
def euclidean_distances(points: Vectors, lengths: Vectors, columns: Vectors) -> Vectors:
    """(points, samples). `lengths` are the points' squared lengths."""
    squares, own = product(points, columns), squared_lengths(columns)
    for point in range(len(points)):
        row, length = squares[point], lengths[point]
        for lane in range(len(own)):
            row[lane] = np.sqrt(max(own[lane] + length - np.float32(2) * row[lane], np.float32(0)))
    return squares


@fused_kernel
def manhattan_distances(points: Vectors, columns: Vectors) -> Vectors:
    """(points, samples), two points by four terms at a time."""
    rows, terms = points.shape
    whole, last = terms - terms % 4, rows - 1
    sums = np.zeros((rows + -rows % 2, columns.shape[1]), np.float32)
    for row in range(0, rows, 2):
        a, b, sum_a, sum_b = points[row], points[min(row + 1, last)], sums[row], sums[row + 1]
        for at in range(0, whole, 4):
            a0, a1, a2, a3 = a[at], a[at + 1], a[at + 2], a[at + 3]
            b0, b1, b2, b3 = b[at], b[at + 1], b[at + 2], b[at + 3]
            for lane in range(columns.shape[1]):
                p, q = columns[at, lane], columns[at + 1, lane]
                r, s = columns[at + 2, lane], columns[at + 3, lane]
                sum_a[lane] += (abs(p - a0) + abs(q - a1)) + (abs(r - a2) + abs(s - a3))
                sum_b[lane] += (abs(p - b0) + abs(q - b1)) + (abs(r - b2) + abs(s - b3))
        for at in range(whole, terms):
            a0, b0 = a[at], b[at]
            for lane in range(columns.shape[1]):
                sum_a[lane] += abs(columns[at, lane] - a0)
                sum_b[lane] += abs(columns[at, lane] - b0)
    return sums[:rows]


@fused_kernel
def lower_to_least(least: Vectors, columns: Vectors) -> None:
    for at in range(len(columns)):
        for lane in range(len(least)):
            least[lane] = columns[at, lane] if columns[at, lane] < least[lane] else least[lane]


@fused_kernel
def write_rows(columns: Vectors, rows: Vectors) -> None:
    """Turn columns back into rows."""
    for lane in range(columns.shape[1]):
        for at in range(len(columns)):
            rows[lane, at] = columns[at, lane]
