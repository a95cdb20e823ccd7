"""A prompt in one plane, answered without the network: a random walker with priors (Grady, 2005).

Each pixel's chance of being the object is pulled towards its neighbours', the more the more alike they
look, and towards what histograms of the object and of its surroundings say. The histograms are then
learned again from the answer, as in GrabCut (Rother et al., 2004).
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

from ..data.patch import Box, Patch, extent, reframe
from ..evidence.pretrained import Contrast, contrast_of
from ..runtime.threads import checkpoint
from .flooding import flooded
from .prompt import Prompt
from .regions import corner, distance_to, union, within
from .window import Scores, blurred, noise_blur, picture, rescaled, resized, window_round

SIZE = 160  # the longest side, in cells, of the grid that is solved
CONTEXT = 1.4  # a window's side over the object's
MIN_MARGIN = 4  # pixels of surroundings on each side of a small object
ROUNDS = 6  # of learning the histograms again
BINS, BIN_BLUR = 16, 0.7  # along each feature
# Shares of the object's size: how far a vote spreads where no edge stops it, the reach of the measure of
# texture, and that of a click.
REACH, TEXTURE_REACH, CLICK_REACH = 0.04, 0.06, 0.12
EDGE = 3.0  # times the mean squared step in colour: a link across a larger step is weak
FULL_VOTE = 2.0  # log-odds from which a cell's vote counts in full, so that no few outvote many
PIN = 100.0  # the weight of a cell that is barred from the object, where an ordinary link has 1
MIDDLE_WEIGHT = 0.4  # of the log-odds that favour a box's middle, once there are histograms
# An outline that is snapped holds on to its pixels this much more firmly than a guess, with at most these
# log-odds, and is taken to have this share of background in it.
SNAP_HOLD, SNAP_LOGIT, SNAP_IMPURITY = 4.0, 3.0, 0.2


@dataclass(frozen=True, eq=False)
class Look:
    """How an object differs from its surroundings in one plane, by which it is known in the next.

    Attributes
    ----------
    contrast, blur
        How the plane became a picture, and the sigma of that picture's blur.
    logits : np.ndarray
        The log-likelihood ratio of each bin of the features.
    """

    contrast: Contrast
    blur: float
    logits: np.ndarray


def by_walker(plane: np.ndarray, prompt: Prompt) -> Scores:
    """The object that `prompt` points at in a (C, Y, X) plane."""
    guess = prompt.outline if prompt.box or prompt.outline else flooded(plane, prompt)
    known = union([prompt.bounds, guess.box]) if guess else prompt.bounds
    window = _window(known, plane.shape[1:])
    grid = _Grid(plane, window, known)
    snaps = prompt.outline and not len(prompt.inside) + len(prompt.outside)
    if not guess:
        lean = MIDDLE_WEIGHT * grid.centred(known)
    elif snaps:
        lean = (SNAP_HOLD * grid.lean(guess.within(window))).clip(-SNAP_LOGIT, SNAP_LOGIT)
    else:
        lean = grid.lean(guess.within(window)).clip(-1.5, 1)
    barred = np.zeros(grid.shape, bool)
    if prompt.box:
        barred = grid.cells(reframe(np.ones(extent(known), bool), known, window, False)) == 0
    clicked = grid.halo(within(prompt.inside, window)) - grid.halo(within(prompt.outside, window))
    walk, mask = grid.walker(barred), (lean + clicked > 0) & ~barred
    for _ in range(ROUNDS):
        evidence = grid.learn(mask, ~mask, SNAP_IMPURITY if snaps else 0)[grid.bins]
        votes = walk(evidence + clicked + lean)
        mask = votes > 0
    return grid.scores(votes, evidence)


def look_of(plane: np.ndarray, patch: Patch) -> Look:
    """Learns how `patch` differs from its surroundings in a (C, Y, X) plane, look-alikes apart."""
    window = _window(patch.box, plane.shape[1:])
    grid = _Grid(plane, window, patch.box)
    own = grid.cells(patch.within(window)) > 0.5
    alike = grid.solid(grid.learn(own, ~own)[grid.bins] > 0)
    return Look(grid.contrast, grid.blur, grid.learn(own, ~own & ~alike))


def next_plane(plane: np.ndarray, earlier: np.ndarray, before: Patch, look: Look) -> Scores:
    """The object with this `look` in `plane`, given that it is `before` in the `earlier` plane next to it.

    It may have ended. A look-alike beside it in the earlier plane keeps the pixels that are nearer to it.
    """
    window = _window(before.box, plane.shape[1:])
    grid, last = (_Grid(own, window, before.box, look) for own in (plane, earlier))
    apart = distance_to((grid.cells(before.within(window)) > 0).nonzero(), grid.shape)
    others = grid.solid((look.logits[last.bins] > 0) & (apart > 0))
    barred = distance_to(others.nonzero(), grid.shape) < apart if others.any() else others
    evidence = look.logits[grid.bins]
    return grid.scores(
        grid.walker(barred)(evidence + np.minimum(grid.lean(before.within(window)), 0)), evidence
    )


def _texture(grey: np.ndarray, reach: float) -> np.ndarray:
    """How grainy a picture is within `reach` of each pixel, from 0 to 1. Medians leave edges out."""
    grain = np.sqrt(np.abs(grey - cv2.medianBlur(grey, 5)))
    return cv2.medianBlur((255 * grain).astype(np.uint8), 2 * max(int(reach), 3) + 1) / np.float32(255)


def _window(box: Box, shape: tuple[int, ...]) -> Box:
    sides = np.array(extent(box))
    return window_round(box, sides + max((CONTEXT - 1) * sides.mean(), 2 * MIN_MARGIN), shape)


class _Grid:
    """A window of a plane as cells, each with a colour and a bin of the histograms."""

    def __init__(self, plane: np.ndarray, window: Box, known: Box, look: Look | None = None) -> None:
        self.window, self.contrast = window, look.contrast if look else contrast_of(plane[:, *window])
        rgb = picture(plane, window, SIZE, self.contrast)
        self.shape, self.blur = rgb.shape[:2], look.blur if look else noise_blur(rgb)
        self._size = float(np.sqrt(np.prod(np.multiply(extent(known), self.shape) / extent(window))))
        self._colours = features = blurred(rgb, self.blur)
        if np.array_equal(*self.contrast.mixing.T[:2]):  # grey, which leaves room for texture
            grey = features[..., 0]
            features = np.stack([grey, _texture(grey, TEXTURE_REACH * self._size), 0 * grey], axis=-1)
        levels = (features * BINS).astype(int).clip(0, BINS - 1)
        self.bins = np.ravel_multi_index(tuple(levels.transpose(2, 0, 1)), (BINS,) * 3)

    def cells(self, mask: np.ndarray) -> np.ndarray:
        """The share of each cell that a mask over the window covers."""
        return resized(mask.astype(np.float32), self.shape)

    def solid(self, mask: np.ndarray) -> np.ndarray:
        """`mask` less specks, and less rims that are thin for the object's size."""
        return ndimage.binary_opening(mask, iterations=max(round(2 * REACH * self._size), 1))

    def halo(self, points: np.ndarray) -> np.ndarray:
        """Log-odds that fade with the distance from pixels of the window."""
        if not len(points):
            return np.zeros(self.shape)
        cells = tuple(rescaled(points, extent(self.window), self.shape).round().astype(int).T)
        return (
            3
            * FULL_VOTE
            * np.exp(-0.5 * (distance_to(cells, self.shape) / max(CLICK_REACH * self._size, 1)) ** 2)
        )

    def lean(self, mask: np.ndarray) -> np.ndarray:
        """Log-odds that favour staying near `mask`, a guess over the window."""
        cells = self.cells(mask)
        inner = cells >= min(0.5, cells.max())
        depth = ndimage.distance_transform_edt(inner) - ndimage.distance_transform_edt(~inner)
        return depth / max(2 * REACH * self._size, 2)

    def centred(self, box: Box) -> np.ndarray:
        """Log-odds that favour the middle of `box`, where the object that fills it most likely is."""
        scale = np.divide(self.shape, extent(self.window))
        half = np.array(extent(box)) / 2 * scale
        middle = (corner(box) - corner(self.window)) * scale + half - 0.5
        y, x = ((np.arange(n) - m) / h for n, m, h in zip(self.shape, middle, half, strict=True))
        return 1.5 * (0.9 - y[:, None] ** 2 - x**2).clip(-2)

    def learn(self, inside: np.ndarray, outside: np.ndarray, impurity: float = 0) -> np.ndarray:
        """The log-likelihood ratio of each bin, between two sets of cells. An unseen one counts as outside.

        `impurity` is the share of the cells `inside` that may in truth be surroundings.
        """
        densities = []
        for own in inside, outside:
            counts = np.bincount(self.bins[own], minlength=BINS**3).reshape((BINS,) * 3).astype(float)
            densities.append(ndimage.gaussian_filter(counts, BIN_BLUR).ravel() / max(own.sum(), 1))
        return np.log(((densities[0] - impurity * densities[1]).clip(0) + 1e-5) / (densities[1] + 2e-5))

    def walker(self, barred: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The function from the cells' own log-odds to the vote, from -1 to 1, that each ends up with."""
        checkpoint()
        index = np.arange(barred.size).reshape(self.shape)
        first = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
        second = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
        colours = self._colours.reshape(-1, 3)
        steps = ((colours[first] - colours[second]) ** 2).sum(axis=1)
        weights = np.exp(-steps / (EDGE * steps.sum() / max(len(steps), 1) + 1e-9)) + 1e-4
        links = sparse.coo_array((weights, (first, second)), (barred.size,) * 2)
        links = links + links.T
        pull = np.where(barred, PIN, 1 / max(REACH * self._size, 0.7) ** 2).ravel()
        matrix = (sparse.diags_array(links.sum(axis=1) + pull) - links).tocsc()
        solve = splu(matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve

        def walk(logits: np.ndarray) -> np.ndarray:
            return solve(pull * np.where(barred, -1, (logits / FULL_VOTE).clip(-1, 1)).ravel()).reshape(
                self.shape
            )

        return walk

    def scores(self, votes: np.ndarray, evidence: np.ndarray) -> Scores:
        """`votes` as log-odds over the window, as sure as the `evidence` for the object is on average."""
        sure = max(float(evidence[votes > 0].mean()), 1.0) if (votes > 0).any() else 1.0
        return Scores(self.window, resized((sure * votes).astype(np.float32), extent(self.window)))
