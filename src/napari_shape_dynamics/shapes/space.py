"""The PCA space of aligned embedding functions (section 2.1 of Cremers, 2007)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.patch import Box, Patch, extent
from .alignment import Alignment
from .grid import Grid
from .pose import Moments
from .raster import in_pixels
from .tracks import without_specks

VARIANCE_KEPT = 0.98
# More components than this add time and no accuracy: the free-form step supplies the rest.
MOST_COMPONENTS = 32
# Variance, in squared pixels of outline movement, below which a component is rounding noise.
LEAST_VARIANCE = 1e-3
# An object this much beyond the training sizes is taken to be scaled and not deformed.
SIZE_SLACK = 1.1


def principal_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest singular values and right singular vectors, in time linear in the rows.

    Subspace iteration after Halko, Martinsson and Tropp (2011); exact for few rows.
    """
    if len(rows) > 2 * count + 16:
        basis = np.random.default_rng(0).standard_normal((len(rows), count + 16), np.float32)
        for _ in range(3):
            basis = np.linalg.qr(rows @ (rows.T @ basis))[0]
        rows = basis.T @ rows
    wide = rows.astype(float)
    squares, vectors = np.linalg.eigh(wide @ wide.T)
    values = np.sqrt(squares[::-1][:count].clip(1e-12))
    axes = vectors[:, ::-1][:, :count].T @ wide / values[:, None]
    largest = np.take_along_axis(axes, np.abs(axes).argmax(1)[:, None], 1)
    return values, (axes * np.sign(largest)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """A mean shape and its components, scaled so that a coefficient of 1 moves the outline about a pixel.

    `radii` holds the smallest, the typical and the largest radius of the aligned training shapes.
    """

    grid: Grid
    mean: np.ndarray
    components: np.ndarray
    variances: np.ndarray
    total_variance: float
    radii: np.ndarray
    rotates: bool
    scales: bool

    @classmethod
    def of(cls, aligned: Alignment, radii: np.ndarray, count: int = 0) -> "ShapeSpace":
        """Eq. 2, with `count` components, or as many as the data asks for if that is 0."""
        grid, fields = aligned.grid, aligned.fields
        mean = fields.mean(0)
        band = max(float((1 - (fields / grid.clip) ** 2).sum(1).mean()), 1.0)
        values, axes = principal_axes(fields - mean, count or MOST_COMPONENTS)
        variances, total = values**2 / len(fields) / band, float(fields.var(0).sum() / band)
        kept = int(np.sum(variances > LEAST_VARIANCE))
        if not count:
            kept = min(kept, int(np.searchsorted(variances.cumsum(), VARIANCE_KEPT * total)) + 1)
        components = (axes[:kept] * math.sqrt(band)).reshape(kept, *grid.shape)
        sizes = np.percentile(radii / np.exp(aligned.poses[:, -1]), (0, 50, 100))
        shaped = mean.reshape(grid.shape)
        return cls(grid, shaped, components, variances[:kept], total, sizes, aligned.rotates, aligned.scales)

    @property
    def radius(self) -> float:
        return float(self.radii[1])

    @property
    def variance_kept(self) -> float:
        if self.total_variance <= LEAST_VARIANCE:
            return 1.0
        return min(float(self.variances.sum()) / self.total_variance, 1.0)

    @cached_property
    def rows(self) -> np.ndarray:
        """The components as (n, cells)."""
        return self.components.reshape(len(self.components), self.mean.size)

    @cached_property
    def columns(self) -> np.ndarray:
        """The components as (cells, n), in the order in which the solver reads them."""
        return np.ascontiguousarray(self.rows.T)

    def field(self, coefficients: np.ndarray) -> np.ndarray:
        """The embedding function of a shape vector (eq. 2)."""
        return self.mean + (np.asarray(coefficients, np.float32) @ self.rows).reshape(self.mean.shape)

    def project(self, fields: np.ndarray) -> np.ndarray:
        """The shape vectors of embedding functions given as (..., cells) (eq. 5)."""
        return ((fields - self.mean.ravel()) @ self.rows.T / self._square).astype(float)

    @cached_property
    def _square(self) -> float:
        """The squared length of each component."""
        return float((self.rows[:1] ** 2).sum())

    def render(self, coefficients: np.ndarray, pose: np.ndarray, box: Box, spacing: np.ndarray) -> np.ndarray:
        """The embedding function of a shape vector at `pose`, over `box` of a frame."""
        return self.grid.place(self.field(coefficients), box, pose, spacing, -self.grid.clip)

    def vector(self, distance: np.ndarray, box: Box, pose: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        """The shape vector of a distance map over `box` of a frame."""
        return self.project(self.grid.soften(self.grid.align(distance, box, pose, spacing), pose).ravel())

    def pose_of(self, moments: Moments, near: np.ndarray) -> np.ndarray:
        """The pose that training gives a shape. `near` supplies which end is which, and the parts of the
        pose that training did not align."""
        pose = np.array([*moments.centre, *near[-2:]])
        if self.rotates:
            pose[-2] = moments.angle + math.pi * round((near[-2] - moments.angle) / math.pi)
        if self.scales:
            pose[-1] = math.log(moments.radius / self.radius)
        return pose

    def locate(
        self,
        patch: Patch,
        spacing: np.ndarray,
        frame_shape: tuple[int, ...],
        near: np.ndarray | None = None,
        zoom: float = 1.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shape vector and pose of a painted shape, in pixel widths.

        `near` settles which end is which. Objects are known to be `zoom` times their size in training.
        """
        moments = Moments.of(patch.mask, patch.box, spacing)
        usual = self.radii[0] / SIZE_SLACK <= moments.radius / zoom <= self.radii[2] * SIZE_SLACK
        scale = math.log(moments.radius / self.radius if self.scales or not usual else zoom)
        angles = [moments.angle, moments.angle + math.pi] if self.rotates else [0.0]
        if self.rotates and near is not None:
            angles = [self.pose_of(moments, near)[-2]]
        fits = []
        for angle in angles:
            pose = np.array([*moments.centre, angle, scale])
            field = self.grid.embed(patch, pose, spacing, frame_shape)
            coefficients = self.project(field.ravel())
            fits.append((float(((field - self.field(coefficients)) ** 2).sum()), coefficients, pose))
        return min(fits, key=lambda fit: fit[0])[1:]

    def describe(
        self, patch: Patch, spacing: tuple[float, ...], near: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shape vector and pose of a shape, with the centre in the units of `spacing`."""
        patch = without_specks(patch)
        room = tuple(s.stop + n for s, n in zip(patch.box, extent(patch.box), strict=True))
        coefficients, pose = self.locate(patch, in_pixels(spacing), room, near)
        return coefficients, rescaled(pose, spacing[-1])

    def draw(
        self, coefficients: np.ndarray, pose: np.ndarray, shape: tuple[int, ...], spacing: tuple[float, ...]
    ) -> Patch:
        """The inverse of `describe`: the pixels of a shape vector in a frame of `shape`."""
        pose, steps = rescaled(pose, 1 / spacing[-1]), in_pixels(spacing)
        box = self.grid.footprint(pose, steps, shape)
        if min(extent(box)) <= 0:
            return Patch.nothing(len(shape))
        return Patch.around(self.render(coefficients, pose, box, steps) > 0, box)


def rescaled(pose: np.ndarray, factor: float) -> np.ndarray:
    """`pose` with its centre in other units."""
    return np.array([*(pose[:-2] * factor), *pose[-2:]])
