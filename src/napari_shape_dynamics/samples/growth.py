"""Cells that wander, push one another, grow and divide. Lengths are in radii of a typical cell."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

Kind = Literal["round", "rod", "bud"]
CELL = [
    ("label", int),
    ("centre", float, 3),
    ("axis", float, 3),
    ("heading", float, 3),
    ("size", float),
    ("age", float),  # from 0 at birth to 1 at division
    ("cycle", float),  # frames
    ("phase", float),  # of the waves in its outline
    ("shade", float),
    ("leaves", float),  # the frame in which it turns to the picture's edge
]
# Frames for which a round cell is rounded up and bright before it divides. It spreads again in half that.
MITOSIS = 4
# Cells keep this far apart where there is room, and are pushed apart this many times a frame.
CLEARANCE, PUSHES = 0.1, 3
# The way that a cell covers in a frame as it enters or leaves the picture.
EDGE_SPEED = 0.35


@dataclass(frozen=True)
class Bodies:
    """Each cell as two balls and a neck between them.

    `ends` is (N, 2, 3), and `radii` is (N, 3): of both balls and of the neck. `mitosis` runs from 0 to 1.
    """

    ends: np.ndarray
    radii: np.ndarray
    mitosis: np.ndarray


@dataclass
class Population:
    """The cells of one movie. `room` is the field's (z, y, x) extent, with z = 0 for a flat one."""

    kind: Kind
    room: np.ndarray
    cycle: float
    speed: float
    rng: np.random.Generator
    cells: np.ndarray = field(default_factory=lambda: np.zeros(0, CELL))
    parents: dict[int, int] = field(default_factory=dict)
    born: int = 0

    def scatter(self, count: int) -> None:
        """Add cells of all ages, spread over the field."""
        new = self._new(count)
        new["centre"] = self.rng.uniform(0.1, 0.9, (count, 3)) * self.room
        new["age"] = self.rng.permutation(count) / count * max(1 - (MITOSIS + 1) / self.cycle, 0)
        self.cells = np.concatenate([self.cells, new])
        # They swell from points, so that no two rods start out crossed.
        for share in np.linspace(0.1, 1.3, 20 * PUSHES).clip(0, 1):
            self.cells["size"][-count:] = share * new["size"]
            self._push()

    def admit(self) -> None:
        """Add a cell just outside the left or the right edge, from where it comes in."""
        new = self._new(1)
        new["centre"] = self.rng.uniform(0.2, 0.8, 3) * self.room
        new["centre"][:, 2], new["age"] = self.rng.choice([-1.5, self.room[2] + 1.5]), 0.2
        self.cells = np.concatenate([self.cells, new])

    def step(self, frame: int, most: float) -> None:
        """Go on by one frame. Cells die in place of dividing where there would be more than `most`."""
        cells = self.cells
        cells["age"] += 1 / cells["cycle"]
        cells["phase"] += 0.15
        cells["heading"] = _unit(cells["heading"] + 0.35 * self._directions(len(cells)))
        cells["axis"] = _unit(cells["axis"] + 0.04 * self._directions(len(cells)))
        cells["centre"] += self.speed * cells["heading"] * (1 - self.bodies().mitosis[:, None])
        leaving = cells["leaves"] <= frame
        cells["centre"][leaving, 2] += EDGE_SPEED * np.sign(cells["centre"][leaving, 2] - self.room[2] / 2)
        gone = leaving & (np.abs(cells["centre"][:, 2] - self.room[2] / 2) > self.room[2] / 2 + 4)
        due = cells["age"] >= 1
        spare = most - len(cells)
        mothers = np.flatnonzero(due)
        if len(mothers) > spare:
            # The dead are of any age, so that no mother rounds up and then vanishes.
            others = np.flatnonzero(np.isinf(cells["leaves"]) & (np.abs(cells["age"] - 0.5) < 0.3))
            gone[self.rng.permutation(others)[: int(len(mothers) - spare)]] = True
        self.cells = np.concatenate([cells[~gone & ~due], *self._daughters(mothers)])
        for _ in range(PUSHES):
            self._push(frame)

    def bodies(self) -> Bodies:
        cells, age = self.cells, self.cells["age"].clip(0, 1)
        mitosis = np.zeros(len(cells))
        if self.kind == "rod":
            half, radii = 1.05 + 1.65 * age, np.full((len(cells), 3), 0.6)
        elif self.kind == "bud":
            bud = 0.75 * np.sqrt(((age - 0.4) / 0.6).clip(0))
            half, radii = (0.85 + 0.75 * bud) / 2 * (bud > 0), np.column_stack([age * 0 + 1, bud, 0 * age])
        else:
            if np.isfinite(self.cycle):
                before, since = (1 - age) * cells["cycle"], np.where(self._known(), age * cells["cycle"], 9)
                mitosis = (1.25 - np.minimum(before, 2 * since + 1) / MITOSIS).clip(0, 1)
            half = (0.3 + 0.15 * np.sin(0.7 * cells["phase"])) * (1 - mitosis)
            radius = (0.8 * 2 ** (age / (3 if self.room[0] else 2)) - 0.55 * half)[:, None]
            radii = np.repeat(radius, 3, axis=1)
        reach = (half * cells["size"])[:, None] * cells["axis"]
        # A budding cell stays where it is, and its bud grows out of it.
        first = cells["centre"] - reach * (self.kind != "bud")
        return Bodies(np.stack([first, first + 2 * reach], 1), radii * cells["size"][:, None], mitosis)

    def _known(self) -> np.ndarray:
        """True for the cells that were born in the movie."""
        return np.fromiter((label in self.parents for label in self.cells["label"].tolist()), bool)

    def _daughters(self, mothers: np.ndarray) -> Iterator[np.ndarray]:
        before, ends = self.cells[mothers], self.bodies().ends[mothers]
        for side, sign in enumerate((-1, 1)):
            new = self._new(len(mothers))
            new["axis"], new["heading"], new["shade"] = before["axis"], sign * before["axis"], before["shade"]
            if self.kind == "bud":
                new["centre"], new["axis"] = ends[:, side], self._directions(len(mothers))
                new["size"] = 0.75 * before["size"] if side else before["size"]
            else:
                new["size"] = 0.75 * before["size"] + 0.25 * new["size"]
                way = (1.65 if self.kind == "rod" else 1.0) * before["size"]
                new["centre"] = before["centre"] + sign * way[:, None] * before["axis"]
            self.parents.update(zip(new["label"].tolist(), before["label"].tolist(), strict=True))
            yield new

    def _push(self, frame: int = 0) -> None:
        """Part overlapping cells, each taken as a row of balls, and keep them inside the field."""
        cells, bodies = self.cells, self.bodies()
        along = np.linspace(0, 1, 7 if self.kind == "rod" else 2)
        balls = bodies.ends[:, :1] + along[:, None] * np.diff(bodies.ends, axis=1)
        radii = (bodies.radii[:, :1] + along * np.diff(bodies.radii[:, :2])).ravel()
        balls, owner = balls.reshape(-1, 3), np.repeat(np.arange(len(cells)), len(along))
        a, b = KDTree(balls).query_pairs(2 * radii.max(initial=0) + CLEARANCE, output_type="ndarray").T
        a, b = a[owner[a] != owner[b]], b[owner[a] != owner[b]]
        apart = balls[a] - balls[b]
        overlap = (radii[a] + radii[b] + CLEARANCE - np.linalg.norm(apart, axis=1)).clip(0)
        force = np.zeros_like(balls)
        np.add.at(force, a, overlap[:, None] * _unit(apart))
        np.add.at(force, b, -overlap[:, None] * _unit(apart))
        margin = np.minimum(radii[:, None] + 0.3, self.room / 2)
        inwards = balls.clip(margin, self.room - margin) - balls
        inwards[cells["leaves"][owner] <= frame] = 0
        force = force.reshape(len(cells), len(along), 3) * 0.8 + 2 * inwards.reshape(-1, len(along), 3)
        limit = (EDGE_SPEED + self.speed) / PUSHES
        cells["centre"] += (force.mean(1) / 2).clip(-limit, limit)
        cells["axis"] = _unit(cells["axis"] + 0.25 * ((along - 0.5)[:, None] * force).mean(1).clip(-0.2, 0.2))
        if self.kind == "bud":
            cells["size"] += 0.01 * (1 - cells["size"]).clip(0)

    def _new(self, count: int) -> np.ndarray:
        new, rng = np.zeros(count, CELL), self.rng
        new["label"], self.born = self.born + 1 + np.arange(count), self.born + count
        new["axis"], new["heading"] = self._directions(count), self._directions(count)
        new["size"], new["shade"] = rng.uniform(0.9, 1.1, count), rng.uniform(0.85, 1.15, count)
        new["cycle"], new["phase"] = self.cycle * rng.uniform(0.85, 1.15, count), rng.uniform(0, 99, count)
        new["leaves"] = np.inf
        return new

    def _directions(self, count: int) -> np.ndarray:
        return _unit(self.rng.standard_normal((count, 3)) * (self.room > 0))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
