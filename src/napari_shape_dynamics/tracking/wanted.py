"""What the training shapes say about an object that nobody painted: its outline, size and necks."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..data.patch import Patch
from ..shapes.binning import thickness
from ..shapes.pose import Moments, coordinates
from ..shapes.raster import blur, parts
from .context import TrackingContext
from .objects.matching import depth_of

# Training shapes that are correlated with the evidence, and headings of each if objects turn.
EXEMPLARS, HEADINGS = 8, 8
# Training shapes whose size and necks are measured.
MEASURED = 24
# Factors by which an object may lie beyond the training shapes in area, and in thickness.
AREA_SLACK, THICKNESS_SLACK = 1.8, 1.6
# Up to this factor on the largest training shape's area, a blob is one object without further ado.
USUAL = 1.2
# A neck parts two objects when it is narrower than this share of the thinner one: the first of these
# that leaves all but `SPLIT` of the training shapes whole.
NECKS, SPLIT = (0.85, 0.7, 0.5, 0.3), 0.1
# Depths at which a blob is looked at for necks.
LEVELS = 16
# A hole of less than this share of the smallest training shape is no gap between objects.
HOLE = 0.02


@dataclass(frozen=True, eq=False)
class Wanted:
    """`masks` to correlate, the ranges of area and thickness, the least half width, the `neck` that parts
    two objects, and the greatest `elongation`."""

    masks: list[np.ndarray]
    areas: tuple[float, float]
    thicknesses: tuple[float, float]
    depth: float
    neck: float
    elongation: float
    spacing: np.ndarray

    @classmethod
    def of(cls, context: TrackingContext) -> "Wanted":
        space, paths, room = context.model.space, context.model.paths, (1 << 20,) * len(context.shape)
        coefficients, poses = (
            np.concatenate([getattr(p, name) for p in paths]) for name in ("coefficients", "poses")
        )

        def drawn(numbers: list[int], headings: int) -> list[np.ndarray]:
            masks = []
            for number in dict.fromkeys(numbers):
                for angle in np.arange(headings) * 2 * np.pi / HEADINGS:
                    scale = poses[number, -1] + np.log(context.zoom)
                    pose = np.array([*(context.spacing * room // 2), angle, scale])
                    masks.append(space.draw(coefficients[number], pose, room, tuple(context.spacing)).mask)
            return [mask for mask in masks if mask.size] or [np.ones((1,) * len(room), bool)]

        varied = _varied(np.hstack([coefficients, space.radius * poses[:, -1:]]))
        some = drawn([*varied, *np.linspace(0, len(poses) - 1, MEASURED).astype(int)], 1)
        areas = [float(mask.sum()) for mask in some]
        widths = [thickness(Patch.around(mask)) for mask in some]
        depths = [_smooth_depth(mask, min(areas), context.spacing) for mask in some]
        least = min(float(depth.max()) for depth in depths) / THICKNESS_SLACK
        whole = (n for n in NECKS if np.mean([len(_cores(d, n, least)) > 1 for d in depths]) <= SPLIT)
        return cls(
            drawn(varied, HEADINGS if space.rotates else 1),
            (min(areas) / AREA_SLACK, max(areas) * AREA_SLACK),
            (min(widths) / THICKNESS_SLACK, max(widths) * THICKNESS_SLACK),
            least,
            next(whole, 0.0),
            max(_elongation(Patch.around(mask), context.spacing) for mask in some),
            context.spacing,
        )

    def admits(self, patch: Patch) -> bool:
        """Whether an outline is about as large and as thick as the training shapes."""
        return bool(
            self.areas[0] <= np.count_nonzero(patch.mask) <= self.areas[1]
            and self.thicknesses[0] <= thickness(patch) <= self.thicknesses[1]
        )

    def usual(self, patch: Patch) -> bool:
        """Whether an outline is too small to be two of the training shapes."""
        return bool(patch.mask.sum() <= self.areas[1] * USUAL / AREA_SLACK)

    def split(self, blob: Patch) -> list[Patch]:
        """The objects in a blob."""
        return (
            [half for piece in self._at_necks(blob) for half in self._halved(piece)] if self.neck else [blob]
        )

    def _halved(self, blob: Patch) -> list[Patch]:
        """What is both larger and longer than any training shape is two that are pressed together."""
        area = blob.mask.sum()
        if (
            self.usual(blob)
            or area > 2 * self.areas[1] / AREA_SLACK
            or _elongation(blob, self.spacing) <= self.elongation
        ):
            return [blob]
        moments = Moments.of(blob.mask, blob.box, self.spacing)
        y, x = (
            axis - c
            for axis, c in zip(coordinates(blob.box, self.spacing)[-2:], moments.centre[-2:], strict=True)
        )
        ahead = y[:, None] * np.cos(moments.angle) + x * np.sin(moments.angle) > 0
        return [Patch.around(blob.mask & side, blob.box) for side in (ahead, ~ahead)]

    def _at_necks(self, blob: Patch) -> list[Patch]:
        """The blob parted at necks that no training shape has."""
        depth = _smooth_depth(blob.mask, self.areas[0] * AREA_SLACK, self.spacing)
        cores = _cores(depth, self.neck, self.depth)
        if len(cores) < 2:
            return [blob]
        numbered = np.zeros(depth.shape, int)
        for number, core in enumerate(cores, 1):
            numbered[core] = number
        nearest = ndimage.distance_transform_edt(numbered == 0, self.spacing, False, True)
        numbered = numbered[*nearest] * blob.mask
        pieces = [Patch.around(numbered == number, blob.box) for number in range(1, len(cores) + 1)]
        # A blob of the usual size is rather one object with a waist than two that are unusually small.
        small = min(piece.mask.sum() for piece in pieces) < self.areas[0] * AREA_SLACK
        return [blob] if small and self.usual(blob) else pieces


def _elongation(patch: Patch, spacing: np.ndarray) -> float:
    """0 for a disc and 1 for a line."""
    moments = Moments.of(patch.mask, patch.box, spacing)
    return float(np.hypot(moments.yy - moments.xx, 2 * moments.yx)) / moments.radius**2


def _varied(points: np.ndarray) -> list[int]:
    """The most typical of `points`, and those that differ most from it and from one another."""
    chosen = [int(np.argmin(((points - points.mean(0)) ** 2).sum(1)))]
    while len(chosen) < min(EXEMPLARS, len(points)):
        chosen.append(int(np.argmax(((points[:, None] - points[chosen]) ** 2).sum(2).min(1))))
    return chosen


def _smooth_depth(mask: np.ndarray, area: float, spacing: np.ndarray) -> np.ndarray:
    """The depth of a mask whose small holes are filled, since noise makes them."""
    holes, sizes = parts(ndimage.binary_fill_holes(mask) & ~mask)
    return blur(depth_of(mask | (holes > 0) & (sizes < HOLE * area)[holes]), 1.0, spacing)


def _cores(depth: np.ndarray, neck: float, least: float, floor: float = 0.0) -> list[np.ndarray]:
    """Masks of the summits of `depth`, of at least `least`, that only a `neck` joins to one another."""
    top = float(depth.max())
    for level in np.linspace(max(floor, 0.5), neck * top, LEVELS):
        numbered, sizes = parts(depth > level)
        high = np.unique(numbered[depth >= max(level / neck, least)]) if len(sizes) > 2 else ()
        if len(high) > 1:
            return [core for n in high for core in _cores(depth * (numbered == n), neck, least, level)]
    return [depth > min(max(floor, neck * top), 0.99 * top)]
