"""Small positive definite systems, for kernels and for Python."""

import math

import numpy as np

from ...runtime.kernels import kernel

# The least pivot, as a share of the greatest entry on the diagonal.
MIN_PIVOT = 1e-13


@kernel
def factorise(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The lower Cholesky factor, whose upper half is not set, and the logarithm of the determinant.

    Rounding can leave a covariance singular or slightly indefinite. Such a pivot is raised to `MIN_PIVOT`.
    """
    size, factor, volume, least = len(matrix), np.empty(matrix.shape), 0.0, 1e-30
    for i in range(size):
        least = max(least, MIN_PIVOT * matrix[i, i])
    for i in range(size):
        row = factor[i]
        for j in range(i + 1):
            rest, other = matrix[i, j], factor[j]
            for k in range(j):
                rest -= row[k] * other[k]
            row[j] = rest / other[j] if j < i else math.sqrt(max(rest, least))
        volume += 2 * math.log(row[i])
    return factor, volume


@kernel
def solve(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The inverse of the matrix that has this `factor`, times `vector`."""
    out = np.empty(len(vector))
    for i in range(len(out)):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * out[k]
        out[i] = rest / factor[i, i]
    for i in range(len(out) - 1, -1, -1):
        out[i] /= factor[i, i]
        for k in range(i):
            out[k] -= factor[i, k] * out[i]
    return out


@kernel
def _inverted(factor: np.ndarray) -> np.ndarray:
    """The inverse of a lower triangular matrix."""
    out = np.zeros(factor.shape)
    for i in range(len(out)):
        row = out[i]
        row[i] = 1 / factor[i, i]
        for k in range(i):
            share, other = factor[i, k] * row[i], out[k]
            for j in range(k + 1):
                row[j] -= share * other[j]
    return out


def inverse_from(factor: np.ndarray) -> np.ndarray:
    """The inverse of the matrix that has this `factor`."""
    root = _inverted(factor)
    return root.T @ root


def inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a positive definite matrix, and the logarithm of its determinant."""
    factor, volume = factorise(np.ascontiguousarray(matrix, float))
    return inverse_from(factor), volume
