"""Outlines the objects of one frame that are like the training ones.

Blobs, training shapes and discs propose where an object may be. Each proposal then settles on the
evidence, and counts if it is of the right size and has an edge all round.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..data.patch import Patch, intersect
from ..evidence.examples import margin_of, size_of
from ..evidence.sources import AppearanceModel
from ..shapes.binning import Frame
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, grow
from .objects.freeform import finish
from .objects.matching import NOWHERE, blobs, matches
from .objects.observation import Observation
from .objects.pieces import attached
from .wanted import Wanted

# A new object may share this much of its area with known ones.
OVERLAP = 0.25
# How far the outline may be from a blob or a training shape, and from a disc, as a share of the size.
SLACK, DISC_SLACK = 0.08, 0.2
# Rounds in which a disc may grow into a shape, and the IoU of two rounds from which it has done so.
ROUNDS, SETTLED = 6, 0.95
# Discs start where the evidence is best, so after this many that find nothing the rest will not either.
FAILURES = 12
# The edge is judged within this share of the object's size on the inside, and these pixels on the outside.
RIM, SEAM = 0.12, 2
# Neighbours excuse an object from having an edge only if they leave this share of its outline open.
OPEN = 0.3
# A network's contrast at a true edge falls short of 1 by about this multiple of its cross-entropy in
# training, and by this much more in a new movie.
SHORTFALL, NOVELTY = 1.1, 0.1


@dataclass(frozen=True, eq=False)
class Find:
    """An outline, and by how much the contrast across it exceeds the least that counts."""

    patch: Patch
    margin: float


class Census:
    """`loss` is the cross-entropy of a sensor that reads edges as it is told to face them, or else None."""

    def __init__(self, wanted: Wanted, sensor: AppearanceModel, frame: Frame, loss: float | None) -> None:
        self.wanted, self.sensor, self.frame, self.loss = wanted, sensor, frame, loss
        self.shape, self.spacing = frame.binning.shape, wanted.spacing
        self.whole = tuple(slice(0, n) for n in self.shape)
        self.reading = sensor.read(frame, self.whole, np.full(self.shape, NOWHERE, np.float32))
        self.claimed = np.zeros(self.shape, bool)

    def beside(self, taken: list[Patch]) -> list[Find]:
        """The objects that are none of `taken`."""
        for known in taken:
            self.claimed[known.box] |= known.mask
        pieces = list(self._pieces())
        usual = [piece for piece in pieces if self.wanted.usual(piece)]
        larger = [piece for piece in pieces if piece not in usual]
        # Noise breaks blobs up. These are generators, so each sees what those before it have claimed.
        ways = [self._trained(), usual] if self.reading.noisy else [usual, self._trained()]
        found = [find for way in ways for find in self._accepted(way, touching=True)]
        return found + [
            find for way in (self._grown(), larger) for find in self._accepted(way, touching=False)
        ]

    def _accepted(self, proposals: Iterable[Patch], touching: bool) -> Iterator[Find]:
        """The proposals that are objects. If they may be `touching`, they share out what lies between."""
        shapes, crowd = [], self.claimed.copy()
        for shape in proposals:
            if _clear_of(shape, crowd):
                shapes.append(shape)
                crowd[shape.box] |= shape.mask & touching
        finds = [find for shape in shapes if (find := self._settled(shape, crowd if touching else None))]
        for find in sorted(finds, key=lambda find: -find.margin):
            patch = Patch.around(find.patch.mask & ~self.claimed[find.patch.box], find.patch.box)
            if find.margin > 0 and _clear_of(find.patch, self.claimed) and self.wanted.admits(patch):
                self.claimed[patch.box] |= patch.mask
                yield Find(patch, find.margin)

    def _pieces(self) -> Iterator[Patch]:
        least, most = self.wanted.areas
        for blob in blobs(self.reading.logit, least):
            if (blob.mask & ~self.claimed[blob.box]).sum() >= least:
                yield from (p for p in self.wanted.split(blob) if least <= p.mask.sum() <= most)

    def _trained(self) -> Iterator[Patch]:
        if ((self.reading.logit > 0) & ~self.claimed).sum() >= self.wanted.areas[0]:
            for match in matches(self.reading, self.wanted.masks):
                box = intersect(match.patch.box, self.whole)
                yield Patch(box, match.patch.within(box))

    def _grown(self) -> Iterator[Patch]:
        """Cells in a sheet make one blob. A network finds their edges once it is told which way to face."""
        if self.loss is None:
            return
        size = size_of(self.wanted.masks[0], self.spacing)
        radius = 0.45 * size
        left = blur(
            np.where(self.claimed | (self.reading.visible == 0), -1, np.tanh(self.reading.logit)),
            0.5 * radius,
            self.spacing,
        )
        failures = 0
        while left.max() > 0 and failures < FAILURES:
            centre = np.unravel_index(left.argmax(), self.shape)
            box = grow(tuple(slice(c, c + 1) for c in centre), 1.2 * radius, self.spacing, self.shape)
            axes = zip(np.ogrid[box], centre, self.spacing, strict=True)
            distance = np.sqrt(sum(((axis - c) * step) ** 2 for axis, c, step in axes))
            left[box][distance < 1.2 * radius] = 0
            shapes = self._from_disc(Patch.around(distance < radius, box), size)
            shapes = [s for s in shapes if (find := self._settled(s, None)) and find.margin > 0]
            failures = 0 if shapes else failures + 1
            yield from shapes

    def _from_disc(self, patch: Patch, size: float) -> list[Patch]:
        for _ in range(ROUNDS):
            observation, expected = self._look(patch, size)
            if observation.likelihood.logit[expected > 0].mean() <= 0:
                break
            vote = np.tanh(finish(expected, DISC_SLACK * size, observation, self.spacing))
            vote[self.claimed[observation.box]] = -1
            # Smoothed, and held to its middle, so that it does not seep through a gap in the edge.
            vote = blur(vote, 0.5 * self.wanted.depth, self.spacing)
            before, patch = (
                patch,
                Patch.around(attached(vote, expected > 0.3 * expected.max())[0] > 0, observation.box),
            )
            if patch.empty or patch.mask.sum() > self.wanted.areas[1]:
                break
            if patch.iou(before) > SETTLED:
                return self.wanted.split(patch)
        return []

    def _look(self, patch: Patch, size: float) -> tuple[Observation, np.ndarray]:
        box = grow(patch.box, margin_of(size), self.spacing, self.shape)
        expected = signed_distance(patch.within(box), self.spacing, margin_of(size))
        return Observation(box, self.sensor.read(self.frame, box, expected)), expected

    def _settled(self, shape: Patch, crowd: np.ndarray | None) -> Find | None:
        """A proposal with its outline set free, but kept off its neighbours in `crowd`."""
        size = size_of(shape.mask, self.spacing)
        observation, expected = self._look(shape, size)
        slack, claimed = max(SLACK * size, 1.0), self.claimed[observation.box]
        if crowd is not None and (others := crowd[observation.box] & (expected < 0)).any():
            claimed = claimed | (signed_distance(others, self.spacing, margin_of(size)) > expected)
        logit = np.where(claimed, -1, finish(expected, slack, observation, self.spacing))
        patch = Patch.around(attached(logit, expected > -1)[0] > 0, observation.box)
        if not patch.empty and (not self.wanted.usual(patch) or len(self.wanted.split(patch)) > 1):
            patch = Patch.around((logit > 0) & (expected > -0.5 * slack), observation.box)
        if patch.empty:
            return None
        if self.loss is None:
            return Find(patch, 1.0)
        return Find(patch, self._contrast(patch, size, crowd) - (1 - SHORTFALL * self.loss - NOVELTY))

    def _contrast(self, patch: Patch, size: float, crowd: np.ndarray | None) -> float:
        """How much more like the object the evidence is just inside an outline than just outside."""
        observation, distance = self._look(patch, size)
        signal, visible, side = observation.likelihood.signal, observation.likelihood.visible, 2 * SEAM + 1
        depth = max(RIM * size, 3)
        inner = (distance > 0) & (distance < depth)
        outer = (distance < 0) & (distance > -1.5) & (visible > 0)
        if crowd is not None and (others := crowd[observation.box] & (distance < -SEAM)).any():
            reach = depth + SEAM
            away = signed_distance(others, self.spacing, reach + 1) < -reach
            if (outer & away).sum() > OPEN * outer.sum() and (inner & away).any():
                inner, outer = inner & away, outer & away
        # The lowest signal nearby, since a seam is all that parts the object from one that it touches.
        lowest = ndimage.minimum_filter(signal, side, axes=(-2, -1))
        return float((signal * visible)[inner].mean() - lowest[outer].mean()) if outer.any() else 0.0


def _clear_of(patch: Patch, others: np.ndarray) -> bool:
    return bool((patch.mask & others[patch.box]).sum() <= OVERLAP * patch.mask.sum())
