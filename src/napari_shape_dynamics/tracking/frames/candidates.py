"""The candidate objects of one frame.

A watershed cuts the foreground into fragments. Where it is in doubt whether two fragments are one object,
both they and their union are candidates, and the track level picks among them.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage, sparse

from ...data.patch import Box, Patch, extent, intersect, relative
from ...evidence.detector import ObjectMaps
from ...runtime.kernels import kernel
from ...shapes.distance import signed_distance
from ...shapes.raster import blur, by_plane, parts, planes

# A border between fragments is as strong as the depth dips there, plus this much on a sure seam.
SEAM_WEIGHT = 0.5
# Borders weaker than the first are no borders, and from the second on they certainly are.
MIN_BORDER, MAX_BORDER = 0.1, 0.9
# In what is this many times as large as any usual object, even fainter borders are kept, and count more.
OVERSIZE = 1.3
# By this much another tool's word makes a border stronger or weaker.
TOOL_BORDER = 0.4
# Fragments under this share of the smallest usual object join their neighbour, or are dropped if alone.
MIN_AREA = 0.08
# At the picture's side, this many pixels may be all that shows of an object.
MIN_SLIVER = 3
# Log-odds are kept in steps of one over this.
LOGIT_STEPS = 12
# The sums that are kept of each fragment.
AREA, Z, Y, X, YY, XX, YX, BRIGHTNESS, LOGIT, DOUBT, AT_SIDE = range(11)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Candidates over `box` of a frame, as rows of `sums` and of `members`.

    Attributes
    ----------
    sums : (N, 11) np.ndarray
        Over each one's pixels; `AREA` and its like name the columns. Positions are in bin widths.
    members : (N, fragments) sparse matrix
        The fragments that each is made of. Candidates that share one exclude each other.
    borders : (N,) np.ndarray
        By how much the strongest border within each is stronger than a whole object has.
    evidence : (N,) np.ndarray
        The sum of that over all borders within each.
    given : dict
        The row of each outline that was given, by label.
    """

    box: Box
    sums: np.ndarray
    members: sparse.csr_array
    borders: np.ndarray
    evidence: np.ndarray
    given: dict[int, int]
    _fragments: bytes
    _logit: bytes

    @cached_property
    def centres(self) -> np.ndarray:
        """(N, 3) positions; z is 0 in a plane."""
        return self.sums[:, Z : X + 1] / self.sums[:, :1]

    @cached_property
    def likeliest(self) -> np.ndarray:
        """The rows that this frame alone would pick: the largest candidates with no strong border within."""
        weak = (self.borders <= 0).nonzero()[0]
        holder = np.zeros(self.members.shape[1], int)
        rows = self.members[weak].tocoo()
        np.maximum.at(holder, rows.col, weak[rows.row])
        return np.unique(holder)

    def logit(self) -> np.ndarray:
        """The log-odds of any object, over `box`."""
        steps = np.frombuffer(zlib.decompress(self._logit), np.int8).reshape(extent(self.box))
        return steps * np.float32(1 / LOGIT_STEPS)

    def windows(self, rows: list[int]) -> list[tuple[Box, np.ndarray]]:
        """For each of `rows` a box round it, and its own log-odds there."""
        if not rows:
            return []
        fragments = np.frombuffer(zlib.decompress(self._fragments), np.int32).reshape(extent(self.box))
        chosen, owner = self.members[rows].tocoo(), np.zeros(self.members.shape[1] + 1, np.int32)
        owner[chosen.col + 1] = chosen.row + 1
        numbered, logit, out = owner[fragments], self.logit(), []
        for number, tight in enumerate(ndimage.find_objects(numbered, len(rows)), 1):
            box = tuple(
                slice(max(s.start - 1, 0), min(s.stop + 1, n))
                for s, n in zip(tight, logit.shape, strict=True)
            )
            size = np.abs(logit[box]) + np.float32(0.5 / LOGIT_STEPS)
            placed = tuple(
                slice(s.start + b.start, s.stop + b.start) for s, b in zip(box, self.box, strict=True)
            )
            out.append((placed, np.where(numbered[box] == number, size, -size)))
        return out


@dataclass(frozen=True)
class Sizes:
    """The `smallest` and `largest` usual area in pixels, the least `width` (the spread across the short
    axis), and the strongest `border` that a whole object has. No pixel lies deeper than `reach` in one."""

    smallest: float
    largest: float
    width: float
    border: float
    reach: float


def find_candidates(
    maps: ObjectMaps, brightness: np.ndarray, box: Box, spacing: np.ndarray, sizes: Sizes,
    given: dict[int, Patch],
) -> Candidates:  # fmt: skip
    """The candidates in `maps`, which cover `box`. Each of `given` is one, and displaces what it overlaps."""
    found = _fragments(maps, spacing, sizes.reach)
    fragments, pairs, strengths = _simplified(*found, MIN_AREA * sizes.smallest, sizes.largest)
    logit, count = maps.logit, int(fragments.max())
    if maps.ids is not None:
        ids = np.zeros(count + 1, maps.ids.dtype)
        ids[fragments] = maps.ids
        within = np.minimum(strengths - TOOL_BORDER, sizes.border + TOOL_BORDER / 2)
        strengths = np.where(ids[pairs[:, 0]] == ids[pairs[:, 1]], within, sizes.border + TOOL_BORDER)
    if given := {label: p for label, p in given.items() if all(extent(intersect(p.box, box)))}:
        before, logit = np.bincount(fragments.ravel(), minlength=count + 1), logit.copy()
        for number, patch in enumerate(given.values(), count + 1):
            inside = relative(shared := intersect(patch.box, box), box)
            fragments[inside][patch.within(shared)] = number
            logit[inside][patch.within(shared)] = 8
        after = np.bincount(fragments.ravel(), minlength=count + len(given) + 1)
        kept = np.append(after[: count + 1] > 0.6 * before, after[count + 1 :] > 0)
        kept[0] = False
        renumbered = (np.cumsum(kept) * kept).astype(np.int32)
        fragments, whole = renumbered[fragments], kept[pairs].all(1)
        pairs, strengths = renumbered[pairs[whole]], strengths[whole]
        own = {label: int(row) - 1 for label, row in zip(given, renumbered[count + 1 :], strict=True) if row}
    else:
        own = {}
    corner = np.array([0, *(s.start for s in box)][-3:], float)
    sums = _sums(
        *map(planes, (fragments, logit, brightness)),
        corner,
        np.append(1.0, spacing)[-3:],
        int(fragments.max()),
    )
    members, borders, evidence = _hierarchy(sums[:, AREA], pairs - 1, strengths - sizes.border, sizes)
    steps = np.rint(logit.clip(-8, 8) * LOGIT_STEPS).astype(np.int8)
    steps[steps < -5 * LOGIT_STEPS] = -8 * LOGIT_STEPS  # sure ground, which then packs to nothing
    packed = [zlib.compress(values.tobytes(), 1) for values in (fragments, steps)]
    return Candidates(box, members @ sums, members, borders, evidence, own, *packed)


def neck_of(mask: np.ndarray, spacing: np.ndarray) -> float:
    """The strongest border that necks alone would put within one object."""
    maps = ObjectMaps(np.pad(mask, [(0, 0)] * (mask.ndim - 2) + [(2, 2)] * 2) - np.float32(0.5))
    area = float(mask.sum())
    return float(
        _simplified(*_fragments(maps, spacing, min(mask.shape[-2:]) / 2 + 1), MIN_AREA * area, area)[2].max(
            initial=0
        )
    )


def _fragments(
    maps: ObjectMaps, spacing: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A basin round each summit of depth, their heights, the pairs that touch, and each pair's saddle less
    what a seam there adds to its border."""
    from skimage.segmentation import find_boundaries, watershed  # slow to import

    mask, depth, seam = maps.logit > 0, maps.depth, maps.seam
    if depth is None:
        # On a logarithmic scale a neck's dip does not depend on the object's size.
        core = blur(maps.logit, 1.0, spacing) if maps.ids is None else mask & ~find_boundaries(maps.ids)
        distance = signed_distance(core, spacing, reach)
        depth = np.log(blur(distance.clip(0), 1.0, spacing) + np.float32(0.5))
    height = np.where(mask, depth, np.float32(-9))
    highest = by_plane(lambda p: cv2.dilate(p, np.ones((3, 3), np.uint8)), height)
    if mask.ndim == 3:
        highest = ndimage.maximum_filter1d(highest, 3, axis=0)
    markers, (blobs, _) = parts(mask & (height >= highest))[0], parts(mask)
    at = np.flatnonzero(markers)
    blob_of, peaks = np.zeros(markers.max() + 1, int), np.zeros(markers.max() + 1, np.float32)
    blob_of[markers.ravel()[at]], peaks[markers.ravel()[at]] = blobs.ravel()[at], height.ravel()[at]
    # Only blobs with several summits need the watershed.
    several = np.bincount(blob_of[1:], minlength=1) > 1
    only = np.zeros(len(several), np.int32)
    only[blob_of] = np.arange(len(blob_of))
    fragments = only[blobs]
    if several.any():
        crowded = several[blobs]
        basins = watershed(-height, markers * crowded, mask.ndim, mask=crowded)
        fragments[crowded] = basins[crowded]
    rows = _contacts(
        planes(fragments), planes(height), planes(np.zeros_like(height) if seam is None else seam)
    )
    keys, pair = np.unique(
        rows[:, 0].astype(np.int64) * len(peaks) + rows[:, 1].astype(int), return_inverse=True
    )
    saddles = np.full(len(keys), -np.inf)
    np.maximum.at(saddles, pair, rows[:, 2])
    saddles -= SEAM_WEIGHT * np.bincount(pair, rows[:, 3], len(keys)) / np.bincount(pair, minlength=len(keys))
    return fragments, peaks, np.stack(np.divmod(keys, len(peaks)), 1), saddles


@kernel
def _contacts(fragments: np.ndarray, height: np.ndarray, seam: np.ndarray) -> np.ndarray:
    """A row for each two neighbouring pixels of different fragments: both numbers, the height and the
    seam."""
    depth, rows, columns = fragments.shape
    out = [(0.0, 0.0, 0.0, 0.0)]
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                if fragments[z, y, x]:
                    for k, j, i in (z, y, x + 1), (z, y + 1, x), (z + 1, y, x):
                        if k < depth and j < rows and i < columns:
                            a, b = fragments[z, y, x], fragments[k, j, i]
                            if b and a != b:
                                low = np.float64(min(height[z, y, x], height[k, j, i]))
                                joint = np.float64(max(seam[z, y, x], seam[k, j, i]))
                                out.append((np.float64(min(a, b)), np.float64(max(a, b)), low, joint))
    return np.array(out)[1:]


def _root(parents: list[int], number: int) -> int:
    while parents[number] != number:
        number = parents[number]
    return number


def _simplified(
    fragments: np.ndarray,
    peaks: np.ndarray,
    pairs: np.ndarray,
    saddles: np.ndarray,
    least: float,
    largest: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fragments once the shallow and the tiny have joined a neighbour, their pairs, and the borders."""
    parents, tops = list(range(len(peaks))), peaks.tolist()
    areas = np.bincount(fragments.ravel(), minlength=len(peaks)).tolist()
    order = np.argsort(-saddles, kind="stable")
    for (a, b), saddle in zip(pairs[order].tolist(), saddles[order].tolist(), strict=True):
        low, high = sorted((_root(parents, a), _root(parents, b)), key=tops.__getitem__)
        shallow = MIN_BORDER * (1 if areas[low] + areas[high] < OVERSIZE * largest else 0.25)
        if low != high and (tops[low] - saddle < shallow or min(areas[low], areas[high]) < least):
            parents[low], areas[high] = high, areas[high] + areas[low]
    roots = np.array([_root(parents, number) for number in range(len(peaks))])
    needed = np.full(len(peaks), max(least, 1))
    for side in fragments[..., [0, -1]], fragments[..., [0, -1], :]:
        needed[roots[side]] = min(MIN_SLIVER, least)
    kept = (roots == np.arange(len(peaks))) & (np.array(areas) >= needed)
    kept[0] = False
    numbers = (np.cumsum(kept) * kept)[roots].astype(np.int32)
    apart = (numbers[pairs[:, 0]] != numbers[pairs[:, 1]]) & numbers[pairs].all(1)
    return numbers[fragments], numbers[pairs[apart]], peaks[roots[pairs[apart]]].min(1) - saddles[apart]


def _hierarchy(
    areas: np.ndarray, pairs: np.ndarray, borders: np.ndarray, sizes: Sizes
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Joins fragments across the weakest borders first. Each fragment and each union is a candidate."""
    members, parents, area = [[n] for n in range(len(areas))], list(range(len(areas))), areas.tolist()
    strongest, evidence = [-np.inf] * len(areas), [0.0] * len(areas)
    order = np.argsort(borders, kind="stable")
    for pair, border in zip(pairs[order].tolist(), borders[order].tolist(), strict=True):
        a, b = (_root(parents, number) for number in pair)
        border += max(np.log((area[a] + area[b]) / (OVERSIZE * sizes.largest)), 0)
        if a != b and border < MAX_BORDER - MIN_BORDER:
            parents[a] = parents[b] = len(parents)
            parents.append(len(parents))
            members.append(members[a] + members[b])
            area.append(area[a] + area[b])
            strongest.append(border)
            evidence.append(evidence[a] + evidence[b] + border)
    ends = np.cumsum([0, *map(len, members)])
    columns = np.array([n for own in members for n in own], int)
    matrix = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(members), len(areas)))
    return matrix, np.array(strongest), np.array(evidence)


@kernel
def _sums(
    fragments: np.ndarray, logit: np.ndarray, brightness: np.ndarray, corner: np.ndarray, steps: np.ndarray,
    count: int,
) -> np.ndarray:  # fmt: skip
    """The sums of each fragment. `DOUBT` is the number of pixels in and beside it that are likely wrong."""
    out, (depth, rows, columns) = np.zeros((count + 1, 11)), fragments.shape
    for k in range(depth):
        for j in range(rows):
            for i in range(columns):
                number, odds = fragments[k, j, i], logit[k, j, i]
                if number:
                    z, y, x = (
                        (k + corner[0]) * steps[0],
                        (j + corner[1]) * steps[1],
                        (i + corner[2]) * steps[2],
                    )
                    side = j == 0 or i == 0 or j == rows - 1 or i == columns - 1
                    values = (
                        1.0,
                        z,
                        y,
                        x,
                        y * y,
                        x * x,
                        y * x,
                        np.float64(brightness[k, j, i]),
                        np.float64(odds),
                        0.0,
                        np.float64(side),
                    )
                    for column in range(11):
                        out[number, column] += values[column]
                elif odds > -5:
                    for b, a in (j - 1, i), (j + 1, i), (j, i - 1), (j, i + 1):
                        number = max(
                            number, fragments[k, min(max(b, 0), rows - 1), min(max(a, 0), columns - 1)]
                        )
                if number and abs(odds) < 5:
                    out[number, DOUBT] += 1 / (1 + np.exp(abs(odds)))
    return out[1:]
