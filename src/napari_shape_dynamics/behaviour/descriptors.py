"""One outline as a row of numbers. Lengths are in pixel widths, or as shares of the object's size."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..data.patch import Patch
from ..shapes.tracks import is_cut, without_specks
from .midline import POINTS, midline

# The columns. Saved models hold such rows, so a change here is a change of the model's format.
CENTRE = slice(0, 3)  # z, y, x
LOG_SIZE = 3  # of the side of a square or cube of the same size
SPREAD = 4  # log of the radius over the size
# Complex moments, as pairs: the long axis, the heavy side, and three lobes.
AXIS, SKEW, LOBES = slice(5, 7), slice(7, 9), slice(9, 11)
ROUGHNESS = 11  # log of the perimeter over that of a disc of the same area
SOLIDITY = 12
ENCLOSED = 13  # the background that the body surrounds, as a share of its area
DEPTH = 14  # spread along z over the size
CUT = 15  # 1 if the picture's edge hides part of the object
TAPER = 16  # positive if the midline starts at the blunter end
LENGTH = 17  # of the midline, over the size; 0 if there is none
MIDLINE = slice(18, 18 + 2 * POINTS)  # (y, x) from the centre, over the size
COLUMNS = MIDLINE.stop

# A hole of this share of the area is a loop of the body.
LOOP = 0.005
# A thin body is at least this many times as long as it is wide on average. It has no limbs, so its
# perimeter is at most this many times its length.
THIN, UNBRANCHED = 6.0, 2.2
# Outlines that are looked at to decide whether a body is thin.
SAMPLE = 7
_ALONG = np.linspace(-0.5, 0.5, POINTS)


def descriptors(patch: Patch, spacing: np.ndarray, frame_shape: tuple[int, ...], thin: bool) -> np.ndarray:
    """The row of a patch that is not empty. A volume is described by its shadow along z, and its depth.

    The midline of a body that is not `thin` is its long axis.
    """
    contours, family = _contours(patch)
    if len(contours) > 1:
        patch = without_specks(patch)
        contours, family = _contours(patch)
    mask, (dy, dx) = patch.mask, spacing[-2:].tolist()
    shadow = _shadow(mask)
    m = cv2.moments(shadow.view(np.uint8), True)
    pixels, row = m["m00"], np.zeros(COLUMNS)
    side, middle = math.sqrt(pixels * dy * dx), (m["m01"] / pixels * dy, m["m10"] / pixels * dx)
    row[1:4] = middle[0] + patch.box[-2].start * dy, middle[1] + patch.box[-1].start * dx, math.log(side)
    if mask.ndim == 3:
        areas, z = mask.sum((1, 2)), np.arange(patch.box[0].start, patch.box[0].stop) * spacing[0]
        row[0], row[LOG_SIZE] = np.average(z, weights=areas), math.log(areas.sum() * spacing.prod()) / 3
        row[DEPTH] = math.sqrt(np.average((z - row[0]) ** 2, weights=areas)) / math.exp(row[LOG_SIZE])
    yy, xx, yx = (
        (m["mu02"] / pixels + 1 / 12) * dy**2,
        (m["mu20"] / pixels + 1 / 12) * dx**2,
        m["mu11"] * dy * dx,
    )
    yyy, yyx, yxx, xxx = (m[f"mu{n}{3 - n}"] * dx**n * dy ** (3 - n) / pixels for n in range(4))
    radius = math.sqrt(yy + xx)
    axis = complex(yy - xx, 2 * yx / pixels) / radius**2
    skew, lobes = complex(yyy + yxx, yyx + xxx) / radius**3, complex(yyy - 3 * yxx, 3 * yyx - xxx) / radius**3
    row[SPREAD:ROUGHNESS] = (
        math.log(radius / side),
        axis.real,
        axis.imag,
        skew.real,
        skew.imag,
        lobes.real,
        lobes.imag,
    )
    # Contours run through the centres of the outer pixels, so they lack half a pixel all round.
    lengths, hull = [cv2.arcLength(c, True) for c in contours], cv2.convexHull(np.concatenate(contours))
    holes = [
        cv2.contourArea(c) - n / 2 + 1 for c, n, up in zip(contours, lengths, family, strict=True) if up >= 0
    ]
    row[ROUGHNESS] = math.log((sum(lengths) + math.pi) / math.sqrt(4 * math.pi * pixels))
    row[SOLIDITY] = pixels / (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1)
    row[ENCLOSED] = max(sum(holes), 0) / pixels
    row[CUT], size = is_cut(patch, frame_shape), math.exp(row[LOG_SIZE])
    if not thin:
        angle, length = math.atan2(axis.imag, axis.real) / 2, radius * math.sqrt(6 * (1 + abs(axis))) / size
        row[TAPER], row[LENGTH] = skew.real * math.cos(angle) + skew.imag * math.sin(angle), length
        row[MIDLINE][::2], row[MIDLINE][1::2] = (
            length * math.cos(angle) * _ALONG,
            length * math.sin(angle) * _ALONG,
        )
    elif row[ENCLOSED] < LOOP:
        line = midline(shadow, spacing[-2:])
        row[TAPER], row[LENGTH], row[MIDLINE] = (
            line.taper,
            line.length / size,
            (line.points - middle).ravel() / size,
        )
    return row


def is_thin(patches: Sequence[Patch], spacing: np.ndarray) -> bool:
    """Whether most of these patches, none of them empty, show a long body without limbs, such as a worm."""
    votes = []
    for number in np.unique(np.linspace(0, len(patches) - 1, SAMPLE).astype(int)) if patches else ():
        mask = (patch := patches[number]).mask
        shadow, contours = _shadow(mask), _contours(patch)[0]
        scaled = [(contour * spacing[:-3:-1]).astype(np.float32) for contour in contours]
        area = np.count_nonzero(shadow) * spacing[-2:].prod()
        # Straightened first, or a ragged edge would count as limbs.
        perimeter = sum(cv2.arcLength(cv2.approxPolyDP(own, spacing[-1], True), True) for own in scaled)
        if perimeter**2 < 3 * THIN * area:
            votes.append(False)
        elif descriptors(patch, spacing, mask.shape, False)[ENCLOSED] < LOOP:
            length = midline(shadow, spacing[-2:]).length
            votes.append(length**2 >= THIN * area and perimeter <= UNBRANCHED * length)
    return 2 * sum(votes) > len(votes)


def _shadow(mask: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(mask if mask.ndim == 2 else mask.any(0))


def _contours(patch: Patch) -> tuple[tuple[np.ndarray, ...], list[int]]:
    """The borders of the parts and holes of the patch's shadow, and for each its parent's number, or -1."""
    shadow = _shadow(patch.mask)
    contours, family = cv2.findContours(shadow.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return tuple(contours), family[0, :, 3].tolist()


def midlines(rows: np.ndarray) -> np.ndarray:
    """The midlines of rows (N, COLUMNS) as complex numbers y + ix, (N, POINTS)."""
    return rows[:, MIDLINE][:, ::2] + 1j * rows[:, MIDLINE][:, 1::2]
