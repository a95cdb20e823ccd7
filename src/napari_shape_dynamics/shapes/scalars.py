"""Functions of one pixel, for kernels. Loops that call the maths library's own would not vectorise."""

from typing import Any

import numpy as np

from ..runtime.kernels import helper

# Python's numbers would turn a kernel's arithmetic into the slower float64.
F: Any = np.float32


@helper
def tanh(x: float) -> float:
    """A Padé approximant, good to 1e-4."""
    x = min(max(x, F(-4.97)), F(4.97))
    s = x * x
    return (
        x
        * (F(135135) + s * (F(17325) + s * (F(378) + s)))
        / (F(135135) + s * (F(62370) + s * (F(3150) + s * F(28))))
    )


@helper
def log(x: float) -> float:
    """The natural logarithm by a series in the fourth root: good to 1% from 1/200 to 200."""
    root = np.sqrt(np.sqrt(x))
    z = (root - F(1)) / (root + F(1))
    return z * (F(8) + z * z * (F(8 / 3) + z * z * F(2)))


@helper
def bilinear(values: np.ndarray, z: int, y: float, x: float) -> float:
    """Plane `z` of a (Z, Y, X) array between its pixels. Beyond them it is the nearest value."""
    height, width = np.int32(values.shape[1] - 1), np.int32(values.shape[2] - 1)
    y, x = min(max(y, F(0)), F(height)), min(max(x, F(0)), F(width))
    a, b = np.int32(y), np.int32(x)
    k, j, i, below, beside = (
        np.uint32(z),
        np.uint32(a),
        np.uint32(b),
        np.uint32(min(a + 1, height)),
        np.uint32(min(b + 1, width)),
    )
    top = values[k, j, i] + (x - F(b)) * (values[k, j, beside] - values[k, j, i])
    bottom = values[k, below, i] + (x - F(b)) * (values[k, below, beside] - values[k, below, i])
    return top + (y - F(a)) * (bottom - top)
