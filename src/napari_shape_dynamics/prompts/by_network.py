"""A prompt in one plane, answered by the pretrained network."""

import hashlib
import threading
from collections import OrderedDict
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..data.patch import Box, bounds, extent
from ..evidence.pretrained import as_rgb
from .edges import depth_of
from .prompt import Prompt
from .regions import box_round, corner, union, within
from .window import Scores, blurred, is_cut, noise_blur, picture, rescaled, resized, window_round

if TYPE_CHECKING:
    from ..evidence.pretrained.network import Encoding, Network

# The side of the picture that the network sees. The larger keeps thin limbs. The smaller is for a window that
# is much enlarged anyway, and for clicks alone, which may need two pictures.
SMALL_SIZE, LARGE_SIZE = 448, 512
CONTEXT = 1.4  # a window's side over the object's
MIN_WINDOW = 48  # pixels: enlarged more than this, a picture shows the network nothing but its pixels
FILL_WEIGHT = 0.3  # how much it counts that a candidate fills its box, beside the IoU that is expected of it
# A rough outline is shown with these log-odds, blurred by this many cells, so that the network may move it.
OUTLINE_LOGIT, OUTLINE_BLUR = 4.0, 4.0
MAX_OVERVIEW = 1024  # pixels of the plane in which an object is first looked for, if only clicks are known
MAX_POINTS = 8  # of each kind: the network was trained on few, so a scribble is thinned out
KEPT_VIEWS = 8  # each takes about 5 MB

_views: OrderedDict[bytes, "_View"] = OrderedDict()
_lock = threading.Lock()


class _View:
    """An encoded picture. It answers prompts in its own pixels, with log-odds at a quarter of its size."""

    def __init__(self, network: "Network", encoding: "Encoding") -> None:
        self._network, self._encoding = network, encoding
        self._opening: tuple[bytes, np.ndarray] | None = None

    def answer(
        self, corners: np.ndarray, inside: np.ndarray, outside: np.ndarray, start: np.ndarray | None
    ) -> np.ndarray:
        """`corners` are a box's two, or none. `start` is the log-odds of an outline that is nearly right.

        Without one, the answer to the box, the scribble or the first click is remembered, and corrected.
        """
        if start is None:
            first = inside[: 0 if len(corners) else 1 if len(inside) < MAX_POINTS else None]
            key = np.append(len(corners), np.concatenate([corners, first])).tobytes()
            if (opening := self._opening) is None or opening[0] != key:
                opening = self._opening = key, self._first(corners, first, outside[:0])
            start = opening[1]
            if len(first) == len(inside) + len(outside):
                return start
            start = _corrected(start, inside, outside)
        return self._decode(corners, inside, outside, start)[0][0]

    def _first(self, corners: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """The best of the network's candidates, which it then gets to look over."""
        logits, merit = self._decode(corners, inside, outside, several=True)
        if len(corners) or len(inside) + len(outside) > 1:
            one, quality = self._decode(corners, inside, outside)
            logits, merit = np.concatenate([logits, one]), np.append(merit, quality)
        for number, own in enumerate(logits):
            merit[number] += FILL_WEIGHT * _fill(own > 0, (corners + 0.5) / 4) + _obedience(
                own, inside, outside
            )
        return self._decode(corners, inside, outside, logits[merit.argmax()])[0][0]

    def _decode(
        self,
        corners: np.ndarray,
        inside: np.ndarray,
        outside: np.ndarray,
        start: np.ndarray | None = None,
        several: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        from ..evidence.pretrained.network import BOTTOM_RIGHT, INSIDE, OUTSIDE, TOP_LEFT

        kinds = [TOP_LEFT, BOTTOM_RIGHT][: len(corners)] + [INSIDE] * len(inside) + [OUTSIDE] * len(outside)
        points = np.concatenate([corners, inside, outside])
        masks = self._network.decode(self._encoding, points, np.array(kinds), start, several=several)
        return masks.logits, masks.quality


def by_network(network: "Network", plane: np.ndarray, prompt: Prompt) -> Scores:
    """The object that `prompt` points at in a (C, Y, X) plane."""
    shape = plane.shape[1:]
    if known := prompt.box or (prompt.outline and prompt.outline.box):
        # The window stays where it is from click to click, so that its encoding serves again.
        window = _window(known, shape)
        if len(within(prompt.inside, window)) < len(prompt.inside):
            window = _window(prompt.bounds, shape)
        return _in_window(network, plane, prompt, window)
    if len(prompt.inside) + len(prompt.outside) > 1 and len(prompt.inside) < MAX_POINTS:
        rough, window = _located(network, plane, Prompt(prompt.inside[:1], prompt.outside[:0]))
        if len(within(prompt.inside, window)) == len(prompt.inside):
            scores = _in_window(network, plane, prompt, window, rough)
            if not is_cut(scores.patch, window, shape):
                return scores
    rough, window = _located(network, plane, prompt)
    return rough if window == rough.box else _in_window(network, plane, prompt, window, rough)


def _window(box: Box, shape: tuple[int, ...], context: float = CONTEXT) -> Box:
    """The window round `box`. It is half as oblong, and is seen stretched to a square."""
    sides = np.array(extent(box))
    return window_round(box, np.maximum(context * np.sqrt(sides * sides.max()), MIN_WINDOW), shape)


def _located(network: "Network", plane: np.ndarray, prompt: Prompt) -> tuple[Scores, Box]:
    """A rough answer from an overview, to clicks that say nothing of size, and the window for a fine one."""
    shape = plane.shape[1:]
    overview = window_round(prompt.bounds, max(MAX_OVERVIEW, 2 * max(extent(prompt.bounds))), shape)
    rough = _in_window(network, plane, prompt, overview)
    if is_cut(rough.patch, overview, shape):
        overview = tuple(slice(0, n) for n in shape)
        rough = _in_window(network, plane, prompt, overview)
    found = box_round(prompt.inside) if rough.patch.empty else union([rough.patch.box, prompt.bounds])
    window = _window(found, shape, 1.5 * CONTEXT)
    return rough, window if 2 * max(extent(window)) < max(extent(overview)) else overview


def _in_window(
    network: "Network", plane: np.ndarray, prompt: Prompt, window: Box, rough: Scores | None = None
) -> Scores:
    sides = extent(window)
    size = LARGE_SIZE if (prompt.box or prompt.outline) and 3 * max(sides) >= LARGE_SIZE else SMALL_SIZE
    seen, quarter = (size, size), (size // 4, size // 4)
    corners = np.empty((0, 2))
    if prompt.box or (prompt.outline and not len(prompt.outside)):
        first = corner(prompt.bounds) - corner(window)
        corners = np.array([first, first + extent(prompt.bounds)]) - 0.5
    points = corners, _thinned(within(prompt.inside, window)), _thinned(within(prompt.outside, window))
    corners, inside, outside = (rescaled(own, sides, seen) for own in points)
    start = None if rough is None else _corrected(resized(rough.over(window), quarter), inside, outside)
    if prompt.outline:
        cover = resized(prompt.outline.within(window).astype(np.float32), quarter)
        start = OUTLINE_LOGIT * (2 * blurred(cover, OUTLINE_BLUR) - 1)
    logits = _view(network, picture(plane, window, size), size).answer(corners, inside, outside, start)
    return Scores(window, resized(logits, sides))


def _view(network: "Network", rgb: np.ndarray, size: int) -> _View:
    """The encoding of `rgb`. Recent ones are known again by their pixels, so none can be out of date."""
    key = hashlib.sha256(f"{network.weights.sha256}{rgb.shape}{size}".encode() + rgb.tobytes()).digest()
    with _lock:
        if key not in _views:
            if sigma := noise_blur(rgb):
                rgb = as_rgb(blurred(rgb, sigma).transpose(2, 0, 1))
            enlarged = cv2.resize(rgb, (size, size), interpolation=cv2.INTER_CUBIC).clip(0, 1)
            _views[key] = _View(network, network.encode(enlarged))
        _views.move_to_end(key)
        if len(_views) > KEPT_VIEWS:
            _views.popitem(last=False)
        return _views[key]


def _thinned(points: np.ndarray) -> np.ndarray:
    """At most `MAX_POINTS` of `points`: the first, and then each time the furthest from those chosen."""
    if len(points) <= MAX_POINTS:
        return points
    chosen, apart = [0], np.full(len(points), np.inf)
    while len(chosen) < MAX_POINTS:
        apart = np.minimum(apart, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(apart.argmax()))
    return points[chosen]


def _corrected(logits: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """An answer's `logits`, made half as sure, and turned over round each click that they contradict.

    People click in the middle of a mistake, so the disc that is turned over reaches to the outline.
    """
    out = logits / 2
    for sign, points in (1, inside), (-1, outside):
        depth = depth_of(sign * logits <= 0)
        for y, x in ((points + 0.5) // 4).astype(int).tolist():
            if depth[y, x]:
                cv2.circle(out, (x, y), int(depth[y, x]), [sign * OUTLINE_LOGIT], -1)
    return out


def _fill(mask: np.ndarray, corners: np.ndarray) -> float:
    """The IoU of the box round `mask` with the box between `corners`; 0 if either is missing."""
    if not len(corners) or not mask.any():
        return 0.0
    box = bounds(mask)
    own = np.array([corner(box), corner(box) + extent(box)])
    shared = (np.minimum(own[1], corners[1]) - np.maximum(own[0], corners[0])).clip(0).prod()
    return float(shared / (np.diff(own, axis=0).prod() + np.diff(corners, axis=0).prod() - shared))


def _obedience(logits: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> float:
    """The share of the clicks that `logits`, at a quarter of their scale, agree with."""
    at = ((np.concatenate([inside, outside]) + 0.5) // 4).astype(int)
    return float(np.mean((logits[tuple(at.T)] > 0) == (np.arange(len(at)) < len(inside)))) if len(at) else 0.0
