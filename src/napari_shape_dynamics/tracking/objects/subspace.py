"""The first stage: shape vector and pose by Gauss-Newton on a narrow band (eq. 12 to 15 of Cremers, 2007).

The data term is the squared difference between the evidence, scaled to 1 on the object and 0 off
it, and the smoothed Heaviside function. For a sharp outline that is the paper's data term, and its
Hessian says how sure the frame is.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data.patch import Box
from ...runtime.kernels import kernel
from ...shapes.raster import blur, volume
from ...shapes.scalars import F, bilinear
from ...shapes.space import ShapeSpace
from .cholesky import factorise, inverse, inverse_from, solve

MAX_STEPS = 8
# Pixels of outline movement under which the fit has converged.
CONVERGED = 0.25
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


# What the kernels know of a window, in this order: the template (Z, Y, X); the components as rows and as
# columns; the visible signal and the visibility (Z, Y, X); and rows of (z, y, x) with the grid's origin,
# its cell, the box's corner in pixels and the spacing. A plane's z is not used.
Problem = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
# The data term to second order: an estimate, and there its value, minus its gradient, and its Hessian.
Quadratic = tuple[np.ndarray, float, np.ndarray, np.ndarray]


@kernel
def _band(problem: Problem, estimate: np.ndarray, width: float, rows: np.ndarray) -> tuple[int, float]:
    """Fills a row for each cell of the band: the slope of the Heaviside function along each part of the
    `estimate`, then the residual. Returns their number and the data term."""
    template, components, columns, signals, weights, geometry = problem
    origin, cell, corner, spacing = geometry[0], geometry[1], geometry[2], geometry[3]
    (depth, height, breadth), count, size = template.shape, len(components), len(estimate)
    field = template.copy()
    flat = field.ravel()
    for c in range(count):
        share, component = F(estimate[c]), components[c]
        for i in range(len(flat)):
            flat[i] += share * component[i]
    scale, deep = math.exp(estimate[-1]), size - count == 5
    cos, sin = F(scale * math.cos(estimate[-2])), F(scale * math.sin(estimate[-2]))
    y0, x0 = F(estimate[-4] / spacing[1] - corner[1]), F(estimate[-3] / spacing[2] - corner[2])
    per_y, per_x, shrink, band = F(1 / spacing[1]), F(1 / spacing[2]), F(1 / scale**2), F(width)
    used, cost = 0, 0.0
    for k in range(depth):
        uz = origin[0] + cell[0] * k
        plane = int((scale * uz + estimate[count]) / spacing[0] - corner[0] + 1.5) - 1 if deep else 0
        if not 0 <= plane < len(signals):
            continue
        for j in range(1, height - 1):
            uy, here, above, below = F(origin[1] + cell[1] * j), field[k, j], field[k, j - 1], field[k, j + 1]
            for i in range(1, breadth - 1):
                if here[i] <= -band:
                    continue
                ux = F(origin[2] + cell[2] * i)
                y, x = y0 + (cos * uy - sin * ux) * per_y, x0 + (sin * uy + cos * ux) * per_x
                if not (0 <= y < signals.shape[1] - 1 and 0 <= x < signals.shape[2] - 1):
                    continue
                signal, weight = bilinear(signals, plane, y, x), bilinear(weights, plane, y, x)
                t = min(here[i] / band, F(1))
                inside = F(0.5) + t * (F(0.75) - F(0.25) * t * t)
                cost += inside * (weight * inside - F(2) * signal)
                if t >= 1 or weight < 1e-3:
                    continue
                root = np.sqrt(weight)
                delta = root * F(0.75) * (F(1) - t * t) / band
                row, column = rows[used], columns[(k * height + j) * breadth + i]
                for c in range(count):
                    row[c] = delta * column[c]
                gz = F(0)
                if deep:
                    gz = (
                        delta
                        * (field[max(k - 1, 0), j, i] - field[min(k + 1, depth - 1), j, i])
                        * F(0.5 / cell[0])
                    )
                    row[count] = gz / F(scale)
                gy = delta * (above[i] - below[i]) * F(0.5 / cell[1])
                gx = delta * (here[i - 1] - here[i + 1]) * F(0.5 / cell[2])
                row[size - 4], row[size - 3] = (cos * gy - sin * gx) * shrink, (sin * gy + cos * gx) * shrink
                row[size - 2], row[size - 1] = gx * uy - gy * ux, gz * F(uz) + gy * uy + gx * ux
                row[size] = signal / root - root * inside
                used += 1
    return used, cost


@kernel
def _linearise(
    problem: Problem, precision: float, estimate: np.ndarray, width: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """`DataTerm.linearise`, where `precision` is that of a cell at a scale of 1."""
    size, rows = len(estimate), np.empty((problem[0].size, len(estimate) + 1), np.float32)
    used, cost = _band(problem, estimate, width, rows)
    weight = precision * math.exp((size - len(problem[1]) - 2) * estimate[-1])
    descent, hessian = np.zeros(size), np.zeros((size, size))
    if used:
        products = np.dot(rows[:used].T, rows[:used])
        for a in range(size):
            descent[a] = weight * products[size, a]
            for b in range(size):
                hessian[a, b] = weight * products[a, b]
    return 0.5 * weight * cost, descent, hessian


@kernel
def _newton_step(
    quadratic: Quadratic, mean: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The optimum of a `quadratic` data term under the Gaussian of `mean` and precision `prior`.

    Returns the step to it, the Cholesky factor of the posterior's precision, twice the energy that the step
    saves, and the log evidence bar the prior's volume.
    """
    at, cost, descent, hessian = quadratic
    downhill, total, gain = descent.copy(), hessian.copy(), 0.0
    for a in range(len(at)):
        pull = 0.0
        for b in range(len(at)):
            pull += prior[a, b] * (at[b] - mean[b])
            total[a, b] += prior[a, b]
        downhill[a], cost = descent[a] - pull, cost + 0.5 * pull * (at[a] - mean[a])
    factor, volume = factorise(total)
    step = solve(factor, downhill)
    for a in range(len(at)):
        gain += step[a] * downhill[a]
    return step, factor, gain, 0.5 * (gain - volume) - cost


@kernel
def _gauss_newton(
    problem: Problem, precision: float, mean: np.ndarray, prior: np.ndarray, reach: np.ndarray, width: float,
    narrow: float, needed: float, estimate: np.ndarray,
) -> tuple[Quadratic, np.ndarray, float]:  # fmt: skip
    """Moves `estimate` to the optimum under the Gaussian of `mean` and precision `prior`, while the band
    shrinks from `width` to `narrow`. A unit of each part of it moves the outline by its `reach` in pixels.

    Returns the last quadratic, and the factor and the evidence of its step.
    """
    number = 0
    while True:
        cost, descent, hessian = _linearise(problem, precision, estimate, width)
        quadratic = estimate.copy(), cost, descent, hessian
        step, factor, gain, evidence = _newton_step(quadratic, mean, prior)
        length, number = 0.0, number + 1
        for a in range(len(step)):
            length += (step[a] * reach[a]) ** 2
        length = math.sqrt(length)
        for a in range(len(step)):
            estimate[a] += step[a] * min(1.0, 2 * width / (length + 1e-9))
        if number == MAX_STEPS or (width <= narrow and (length < CONVERGED or evidence + 3 * gain < needed)):
            return quadratic, factor, evidence
        width = narrow if number >= MAX_STEPS - 2 else min(max(length, narrow), width)


@dataclass(frozen=True, eq=False)
class Fit:
    """The best `estimate` (shape vector, then pose) under a Gaussian of `mean` and precision `prior`.

    `factor` is the Cholesky factor of the posterior's precision, and `quadratic` the data term near by.
    """

    estimate: np.ndarray
    log_evidence: float
    mean: np.ndarray
    prior: np.ndarray
    factor: np.ndarray
    quadratic: Quadratic

    @cached_property
    def pull(self) -> np.ndarray:
        """The prior's precision times the move that the frame caused."""
        return self.prior @ (self.estimate - self.mean)

    @cached_property
    def damping(self) -> np.ndarray:
        """The inverse covariance of the innovation."""
        return self.prior - self.prior @ inverse_from(self.factor) @ self.prior

    def surprise(self, covariance: np.ndarray) -> float:
        """By how many standard deviations the move is larger than a prior of this `covariance` expects."""
        freedom = float(np.vdot(self.damping, covariance))
        return float(self.pull @ (self.estimate - self.mean) - freedom) / math.sqrt(2 * abs(freedom) + 1e-9)

    def under(self, mean: np.ndarray, covariance: np.ndarray) -> "Fit":
        """The fit under another prior, from the same quadratic and so with no further look at the window."""
        prior, volume = inverse(covariance)
        step, factor, _, evidence = _newton_step(self.quadratic, mean, prior)
        return Fit(self.quadratic[0] + step, evidence - 0.5 * volume, mean, prior, factor, self.quadratic)


class DataTerm:
    """One window's evidence for shapes `template + coefficients @ components`, at about this `scale`."""

    def __init__(
        self, space: ShapeSpace, template: np.ndarray, signal: np.ndarray, visible: np.ndarray,
        variance: float, box: Box, spacing: np.ndarray, scale: float, cluttered: bool = False,
    ) -> None:  # fmt: skip
        grid, count, ndim, steps = space.grid, len(space.variances), len(spacing), spacing.tolist()
        cell = grid.cell.tolist()
        # Each cell stands for the pixels that it covers.
        signal, visible = (
            volume(blur(v, 0.45 * scale * cell[-1], spacing)) for v in (signal * visible, visible)
        )
        geometry = np.ones((4, 3))
        geometry[:, -ndim:] = grid.origin.tolist(), cell, [s.start for s in box], steps
        self.problem: Problem = volume(template), space.rows, space.columns, signal, visible, geometry
        misfit = MISFIT if count else CLUTTER_MISFIT if cluttered else RIGID_MISFIT
        self.variance = variance + misfit * (grid.size * scale) ** ndim / math.prod(steps)
        self.precision = math.prod(cell) / math.prod(steps) / self.variance
        self.wide = MAX_BAND * grid.clip
        self.narrow = min(
            math.hypot(MIN_BAND * cell[-1], BAND_PER_NOISE * math.sqrt(variance) / scale), self.wide
        )
        self.reach = np.array([1.0] * count + [0.7 / scale] * ndim + [0.5 * space.radius] * 2)

    def linearise(self, estimate: np.ndarray, width: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The data term at `estimate`, minus its gradient (eq. 14), and the Gauss-Newton Hessian."""
        return _linearise(self.problem, self.precision, estimate, float(width))

    def fit(
        self, mean: np.ndarray, covariance: np.ndarray, start: np.ndarray | None = None, needed: float = -1e30
    ) -> Fit:
        """The most probable estimate under a Gaussian prior. It gives up early on one whose evidence is far
        under `needed`."""
        prior, prior_volume = inverse(covariance)
        estimate = (mean if start is None else start).copy()
        # A wide band first, to reach an outline that is as far off as the prior allows.
        width = min(max(math.sqrt(max(covariance.diagonal() @ self.reach**2, 0)), self.narrow), self.wide)
        needed += 0.5 * prior_volume
        quadratic, factor, evidence = _gauss_newton(
            self.problem, self.precision, mean, prior, self.reach, width, self.narrow, needed, estimate
        )
        return Fit(estimate, evidence - 0.5 * prior_volume, mean, prior, factor, quadratic)
