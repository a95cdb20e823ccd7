"""The first stage: shape vector and pose by Gauss-Newton on a narrow band (eq. 12 to 15 of Cremers, 2007).

The data term is the squared difference between the evidence, scaled to 1 on the object and 0 off
it, and the smoothed Heaviside function. For a sharp outline that is the paper's data term, and its
Hessian says how sure the frame is.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ...data.patch import Box
from ...runtime.kernels import kernel
from ...shapes.pose import placing
from ...shapes.raster import blur, planes
from ...shapes.space import ShapeSpace

MAX_STEPS = 8
# Pixels of outline movement under which the fit has converged.
CONVERGED = 0.3
# Half width of the Heaviside function: at the end in cells, and at most as a share of the clipping.
MIN_BAND, MAX_BAND = 1.3, 0.85
# Noise leaves the outline unsure, and the likelihood is averaged over that: this many pixels more for
# each standard deviation of the signal.
BAND_PER_NOISE = 0.6
# However clean the picture, the subspace misses the outline. That is noise too: this much variance
# per pixel for each pixel of the object's volume.
MISFIT = 1 / 1500
# A template that can only move misses it by whole limbs, and by far more in clutter that nothing explains.
RIGID_MISFIT, CLUTTER_MISFIT = 1 / 500, 1 / 25

# The least eigenvalue of a covariance, as a share of the greatest.
MIN_EIGENVALUE = 1e-10

_IDENTITY = np.eye(4)


@kernel
def _linearise(
    field: np.ndarray, columns: np.ndarray, cells: np.ndarray, matrix: np.ndarray, evidence: np.ndarray,
    width: float, rows: np.ndarray,
) -> tuple[int, float]:  # fmt: skip
    """Fills a row for each cell of the band: the slope of the Heaviside function along each coefficient,
    z, y, x, turning and growing, then the residual. Returns their number and the data term."""
    depth, height, breadth = field.shape
    count, used, cost = columns.shape[1], 0, 0.0
    for k in range(depth):
        plane = int(matrix[0, 0] * k + matrix[0, 3] + 1.5) - 1
        if not 0 <= plane < evidence.shape[0]:
            continue
        for j in range(1, height - 1):
            for i in range(1, breadth - 1):
                if field[k, j, i] <= -width:
                    continue
                y = matrix[1, 1] * j + matrix[1, 2] * i + matrix[1, 3]
                x = matrix[2, 1] * j + matrix[2, 2] * i + matrix[2, 3]
                if not (0 <= y < evidence.shape[1] - 1 and 0 <= x < evidence.shape[2] - 1):
                    continue
                a, b, signal, weight = int(y), int(x), 0.0, 0.0
                for corner in range(4):
                    down, right = corner // 2, corner % 2
                    share = (y - a if down else 1 - y + a) * (x - b if right else 1 - x + b)
                    signal += share * evidence[plane, a + down, b + right, 0]
                    weight += share * evidence[plane, a + down, b + right, 1]
                t = min(field[k, j, i] / width, 1.0)
                inside = 0.5 + 0.75 * t - 0.25 * t**3
                cost += inside * (weight * inside - 2 * signal)
                if t >= 1 or weight < 1e-3:
                    continue
                root = math.sqrt(weight)
                delta = np.float32(root * 0.75 * (1 - t * t) / width)
                row, column = rows[used], columns[(k * height + j) * breadth + i]
                for c in range(count):
                    row[c] = delta * column[c]
                gz = (
                    delta
                    * (field[max(k - 1, 0), j, i] - field[min(k + 1, depth - 1), j, i])
                    / (2 * cells[0, 0])
                )
                gy = delta * (field[k, j - 1, i] - field[k, j + 1, i]) / (2 * cells[1, 1])
                gx = delta * (field[k, j, i - 1] - field[k, j, i + 1]) / (2 * cells[2, 2])
                uz, uy, ux = (
                    cells[0, 0] * k + cells[0, 3],
                    cells[1, 1] * j + cells[1, 3],
                    cells[2, 2] * i + cells[2, 3],
                )
                row[count], row[count + 1], row[count + 2] = gz, gy, gx
                row[count + 3], row[count + 4] = gx * uy - gy * ux, gz * uz + gy * uy + gx * ux
                row[count + 5] = signal / root - root * inside
                used += 1
    return used, cost


def _in_3d(matrix: np.ndarray) -> np.ndarray:
    out = _IDENTITY.copy()
    out[-len(matrix) :, -len(matrix) :] = matrix
    return out


def inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a positive definite matrix, and the logarithm of its determinant.

    Rounding can leave a covariance singular or slightly indefinite. Its least eigenvalues are then raised.
    """
    factor, failed = lapack.dpotrf(matrix, lower=1)
    if failed:
        values, vectors = np.linalg.eigh(matrix)
        values = values.clip(MIN_EIGENVALUE * max(values[-1], 1.0))
        return vectors / values @ vectors.T, float(np.log(values).sum())
    root = lapack.dtrtri(factor, lower=1)[0]
    return root.T @ root, 2 * float(np.log(np.abs(factor.diagonal())).sum())


@dataclass(frozen=True, eq=False)
class Fit:
    """The best `estimate` (shape vector, then pose), what the filter needs of it, and the evidence."""

    estimate: np.ndarray
    pull: np.ndarray
    damping: np.ndarray
    log_evidence: float


class DataTerm:
    """One window's evidence for shapes `template + coefficients @ components`."""

    def __init__(
        self, space: ShapeSpace, template: np.ndarray, signal: np.ndarray, visible: np.ndarray,
        variance: float, box: Box, spacing: np.ndarray, scale: float, cluttered: bool = False,
    ) -> None:  # fmt: skip
        grid = space.grid
        self.space, self.template, self.box, self.spacing = space, template.ravel(), box, spacing
        # Each cell stands for the pixels that it covers.
        pooled = [
            blur(values, 0.45 * scale * grid.cell[-1], spacing) for values in (signal * visible, visible)
        ]
        self.evidence = np.stack([planes(values) for values in pooled], axis=-1)
        misfit = MISFIT if len(space.variances) else CLUTTER_MISFIT if cluttered else RIGID_MISFIT
        self.variance = variance + misfit * (grid.size * scale) ** len(spacing) / float(np.prod(spacing))
        narrow = math.hypot(MIN_BAND * grid.cell[-1], BAND_PER_NOISE * math.sqrt(variance) / scale)
        self.cells, self.narrow = _in_3d(grid.from_cells), min(narrow, MAX_BAND * grid.clip)
        count = len(space.variances)
        self.rows = np.empty((template.size, count + 6), np.float32)
        # From the columns of `rows` to the estimate and the residual. A plane has no z.
        self.chain = np.eye(count + 6)[np.arange(count + 6) != (count if len(spacing) == 2 else -1)]

    def linearise(self, estimate: np.ndarray, width: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The data term at `estimate`, minus its gradient (eq. 14), and the Gauss-Newton Hessian."""
        space, grid, count, ndim = self.space, self.space.grid, len(self.space.variances), len(self.spacing)
        pose, scale = estimate[count:], math.exp(estimate[-1])
        field = self.template + estimate[:count].astype(np.float32) @ space.rows
        matrix = _in_3d(grid.sampling(pose, self.box, self.spacing))
        used, cost = _linearise(
            planes(field.reshape(grid.shape)),
            space.columns,
            self.cells,
            matrix,
            self.evidence,
            width,
            self.rows,
        )
        weight = math.prod(grid.cell * scale / self.spacing) / self.variance
        chain = self.chain
        chain[count : count + ndim, count + 3 - ndim : count + 3] = placing(pose)[:-1, :-1] / scale**2
        products = weight * (chain @ (self.rows[:used].T @ self.rows[:used]) @ chain.T)
        return 0.5 * weight * cost, products[-1, :-1], products[:-1, :-1]

    def fit(
        self,
        mean: np.ndarray,
        covariance: np.ndarray,
        start: np.ndarray | None = None,
        needed: float = -math.inf,
    ) -> Fit:
        """The most probable estimate under a Gaussian prior. Gives up early on one whose evidence is far
        below `needed`."""
        space, count = self.space, len(self.space.variances)
        precision, prior_volume = inverse(covariance)
        estimate = mean.copy() if start is None else start.copy()
        reach = np.concatenate(
            [np.ones(count), np.full(len(self.spacing), 0.7 * math.exp(-mean[-1])), [0.5 * space.radius] * 2]
        )
        # A wide band first, to reach an outline that is as far off as the prior allows.
        width = min(max(math.sqrt(covariance.diagonal() @ reach**2), self.narrow), MAX_BAND * space.grid.clip)
        for number in range(MAX_STEPS):
            cost, descent, hessian = self.linearise(estimate, width)
            posterior, volume = inverse(hessian + precision)
            offset = estimate - mean
            downhill = descent - precision @ offset
            step = posterior @ downhill
            evidence = -cost - 0.5 * (offset @ precision @ offset - step @ downhill + volume + prior_volume)
            length = math.sqrt(step**2 @ reach**2)
            estimate += step * min(1.0, 2 * width / (length + 1e-9))
            if width <= self.narrow and (length < CONVERGED or evidence + 3 * step @ downhill < needed):
                break
            width = self.narrow if number >= MAX_STEPS - 3 else min(max(length, self.narrow), width)
        return Fit(
            estimate, precision @ (estimate - mean), precision - precision @ posterior @ precision, evidence
        )
