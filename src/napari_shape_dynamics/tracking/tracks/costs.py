"""What it costs to take one object for the successor or the daughter of another.

Costs are negative log-likelihoods under Student's t, whose scales are measured on the movie itself.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..frames import candidates as c
from ..frames.survey import Survey

# Degrees of freedom: real objects make a sudden move now and then.
TAILS = 4.0
# The least usual change in a frame: of place in radii, of log area, of log brightness and of elongation.
MIN_STEP, MIN_CHANGE = 0.06, np.array([0.05, 0.04, 0.05])
# A centre is unsure by this share of the object's own spread in each direction.
CENTRE_DOUBT = 0.15
# The picture's edge changes a cut object this many times as fast.
CUT_FACTOR = 5.0
# Now and then everything changes at once, as in mitosis. That costs this many nats, or none for an object
# that is entering or leaving, and the scales are then these: of the step in radii, and of log area and log
# brightness.
SUDDEN, SUDDEN_STEP, SUDDEN_CHANGE = 5.0, 1.0, 0.5
# The percentile of the costs of plain links that counts as usual.
USUAL = 90
# What a division is like before any has been seen, in the order of `division_measures`: mean and scale.
DIVISION_MEAN = np.array([0.0, 2.4, 0.1, 0.0, 0.0])
DIVISION_SCALE = np.array([0.55, 0.9, 0.35, 0.3, 0.16])
# That counts as this many divisions.
DIVISION_PRIOR = 8.0


@dataclass(frozen=True, eq=False)
class Objects:
    """Objects as rows. Lengths are in bin widths, and `centre` (z, y, x) has the stage's shifts taken out.

    `spread` is the second moments (yy, xx, yx), and `looks` the log area, the log brightness and the two
    components of elongation. `margin` is the distance from the centre to the side of what was surveyed,
    and `firmness` the mean log-odds.
    """

    frame: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    looks: np.ndarray
    cut: np.ndarray
    margin: np.ndarray
    firmness: np.ndarray

    @classmethod
    def of(cls, survey: Survey) -> "Objects":
        """Every candidate of a survey, frame after frame."""
        found = list(survey.candidates.values())
        counts = [len(one.sums) for one in found]
        sums, centre = (np.concatenate([getattr(one, name) for one in found]) for name in ("sums", "centres"))
        mean, (y, x) = sums / sums[:, :1], centre[:, 1:].T
        spread = mean[:, [c.YY, c.XX, c.YX]] - np.c_[y * y - 1 / 12, x * x - 1 / 12, y * x]
        elongation = np.c_[spread[:, 0] - spread[:, 1], 2 * spread[:, 2]] / spread[:, :2].sum(1)[:, None]
        looks = np.c_[np.log(sums[:, c.AREA]), np.log(np.abs(mean[:, c.BRIGHTNESS]) + 0.05), elongation]
        sides = np.repeat([[(s.start, s.stop - 1) for s in one.box[-2:]] for one in found], counts, 0)
        margin = np.abs(centre[:, 1:, None] - sides * survey.spacing[-2:, None]).min((1, 2))
        stage = np.repeat([survey.stage[t] for t in survey.candidates], counts, 0)
        frame = np.repeat(list(survey.candidates), counts)
        return cls(frame, centre - stage, spread, looks, sums[:, c.AT_SIDE] > 0, margin, mean[:, c.LOGIT])

    def __getitem__(self, rows: Any) -> "Objects":
        return Objects(*(getattr(self, item.name)[rows] for item in fields(self)))

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def radius(self) -> np.ndarray:
        """The root mean square distance of each one's pixels from its centre, in the plane."""
        return np.sqrt(self.spread[..., 0] + self.spread[..., 1])

    def reach(self, direction: np.ndarray) -> np.ndarray:
        """How far each extends along `direction` (z, y, x), if it is an ellipse."""
        z, y, x = np.moveaxis(direction / (np.linalg.norm(direction, axis=-1, keepdims=True) + 1e-9), -1, 0)
        yy, xx, yx = np.moveaxis(self.spread, -1, 0)
        return 2 * np.sqrt(yy * y * y + xx * x * x + 2 * yx * y * x + z * z * (yy + xx) / 2 + 1e-9)


def student(squared: np.ndarray, dimensions: int = 1) -> np.ndarray:
    """The cost of a deviation, given as its square in units of the scale."""
    return (TAILS + dimensions) / 2 * np.log1p(squared / TAILS)


@dataclass(frozen=True, eq=False)
class Motion:
    """How the objects of a movie change from one frame to the next.

    Attributes
    ----------
    persistence : float
        The share of one step that the next repeats.
    step, surprise : float
        The scale of a step along one axis, and of what `persistence` leaves of it.
    change : np.ndarray
        The scales of the changes of log area, log brightness and elongation.
    usual : float
        The cost of a usual link before this is taken off it, so that more objects do not cost more.
    """

    persistence: float
    step: float
    surprise: float
    change: np.ndarray
    usual: float = 0.0

    @classmethod
    def of(cls, objects: Objects, pairs: np.ndarray) -> "Motion":
        """From `pairs` of rows that are plainly one object in consecutive frames."""
        radius = float(np.median(objects.radius[pairs[:, 0]] if len(pairs) else objects.radius))
        whole = pairs[~objects.cut[pairs].any(1)]
        if len(pairs := whole if len(whole) else pairs) < 2:
            return cls(0.0, radius, radius, 3 * MIN_CHANGE)
        before, after = objects[pairs[:, 0]], objects[pairs[:, 1]]
        steps, arrival = after.centre - before.centre, np.full((len(objects), 3), np.nan)
        arrival[pairs[:, 1]] = steps
        known = np.isfinite(arrival[pairs[:, 0], 0])
        old, new = arrival[pairs[known, 0]], steps[known]
        alike = 2 * (old * new).sum(1) / ((old * old).sum(1) + (new * new).sum(1) + 1e-9)
        persistence = float(np.clip(np.median(alike), 0, 1)) if known.any() else 0.0

        def scale(vectors: np.ndarray) -> float:
            return max(float(np.median(np.linalg.norm(vectors, axis=1))) / 1.18, MIN_STEP * radius)

        differences = np.abs(after.looks - before.looks)
        change = 1.5 * np.append(np.median(differences[:, :2], axis=0), np.median(differences[:, 2:]))
        surprise = scale(new - persistence * old if known.any() else steps)
        found = cls(persistence, scale(steps), min(surprise, scale(steps)), np.maximum(change, MIN_CHANGE))
        costs = found.link(before, after, arrival[pairs[:, 0]], np.full_like(steps, np.nan))
        return replace(found, usual=float(np.percentile(costs, USUAL)))

    def link(self, before: Objects, after: Objects, arrival: np.ndarray, departure: np.ndarray) -> np.ndarray:
        """The cost of each row of `after` continuing that of `before`, one or more frames later.

        `arrival` and `departure` are the velocities before and after, or NaN where they are not known.
        """
        frames, way = after.frame - before.frame, after.centre - before.centre
        cut = np.where(before.cut | after.cut, CUT_FACTOR, 1.0)
        spread = (CENTRE_DOUBT**2 * cut / 2)[..., None] * (before.spread + after.spread)
        kept = min(self.persistence, 0.999)
        carried = kept * (1 - kept**frames) / (1 - kept)

        def moved(residual: np.ndarray, variance: np.ndarray) -> np.ndarray:
            z, y, x = np.moveaxis(residual, -1, 0)
            yy, xx, yx = spread[..., 0] + variance, spread[..., 1] + variance, spread[..., 2]
            volume = yy * xx - yx * yx
            squared = (xx * y * y - 2 * yx * y * x + yy * x * x) / volume + 2 * z * z / (yy + xx)
            least = (spread[..., 0] + self.surprise**2) * (spread[..., 1] + self.surprise**2) - yx * yx
            return student(squared, 2) + 0.5 * np.log(volume / least)

        variance = self.surprise**2 * frames * (1 + carried - kept)
        ways = [moved(way - carried[..., None] * velocity, variance) for velocity in (arrival, departure)]
        either = np.fmin(*ways)
        # Over a gap both velocities have to agree. That tells apart two objects that crossed.
        either = np.where((frames > 1) & np.isfinite(ways[0] + ways[1]), (ways[0] + ways[1]) / 2, either)
        place = np.fmin(either, moved(way, self.step**2 * frames) + 2 * kept * np.isfinite(either))
        squares = (after.looks - before.looks) ** 2 / (cut**2 * np.sqrt(frames))[..., None]
        area, brightness, elongation = self.change**2
        looks = student(squares[..., 0] / area) + 0.5 * student(squares[..., 1] / brightness)
        steady = place + looks + 0.5 * student(squares[..., 2:].sum(-1) / elongation, 2) - self.usual
        reach = (SUDDEN_STEP**2 * before.radius * after.radius + self.step**2) * frames
        sudden = student((way**2).sum(-1) / reach, 2) + student(
            squares[..., :2].sum(-1) / SUDDEN_CHANGE**2, 2
        )
        cost = np.minimum(steady, SUDDEN + sudden + 2 * np.log(frames))
        return np.where(before.cut & after.cut & (frames == 1), np.minimum(cost, sudden - 1), cost)


def nearest_pairs(objects: Objects, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The pairs of a row of `before` and one of `after` that are each other's nearest, and alike in area."""
    if not (len(before) and len(after)):
        return np.zeros((0, 2), int)
    ahead = KDTree(objects.centre[after]).query(objects.centre[before])[1]
    back = KDTree(objects.centre[before]).query(objects.centre[after])[1]
    pairs = np.c_[before, after[ahead]][back[ahead] == np.arange(len(before))]
    return pairs[np.abs(np.diff(objects.looks[pairs, 0])[:, 0]) < np.log(1.6)]


def division_measures(mothers: Objects, daughters: Objects, rows: np.ndarray, motion: Motion) -> np.ndarray:
    """For each of `rows`, a mother and two daughters: how far the daughters' middle is from their mother and
    how far apart they are, in her radii; the log of their area over hers; and how much they differ in log
    area and log brightness."""
    mother, one, other = mothers[rows[:, 0]], daughters[rows[:, 1]], daughters[rows[:, 2]]
    areas = np.exp([one.looks[:, 0], other.looks[:, 0]])
    middle = (one.centre * areas[0, :, None] + other.centre * areas[1, :, None]) / areas.sum(0)[:, None]
    radius = np.sqrt(
        mother.radius**2 + 4 * motion.step**2 * (np.maximum(one.frame, other.frame) - mother.frame)
    )
    ways = np.linalg.norm([middle - mother.centre, one.centre - other.centre], axis=-1) / radius
    return np.c_[ways.T, np.log(areas.sum(0)) - mother.looks[:, 0], np.abs(one.looks - other.looks)[:, :2]]


@dataclass(frozen=True, eq=False)
class Divisions:
    """What divisions are like: the `mean` and the `scale` of each of `division_measures`."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, measures: np.ndarray, weights: np.ndarray) -> "Divisions":
        """From the divisions seen so far, of which there may be none."""
        total = weights.sum() + DIVISION_PRIOR
        offsets = (measures - DIVISION_MEAN).clip(-5 * DIVISION_SCALE, 5 * DIVISION_SCALE)
        shift = weights @ offsets / total * (np.arange(len(DIVISION_MEAN)) > 0)
        scale = (1.25 * weights @ np.abs(offsets - shift) + DIVISION_PRIOR * DIVISION_SCALE) / total
        return cls(DIVISION_MEAN + shift, np.maximum(scale, 0.6 * DIVISION_SCALE))

    def cost(self, measures: np.ndarray) -> np.ndarray:
        return student(((measures - self.mean) / self.scale) ** 2).sum(1)


ANY_DIVISION = Divisions(DIVISION_MEAN, DIVISION_SCALE)
