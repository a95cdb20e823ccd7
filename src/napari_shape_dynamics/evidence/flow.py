"""Motion as evidence: carries the last outline along the optical flow, and says where to trust that."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..data.patch import Box, intersect, reframe, relative
from ..shapes.raster import by_plane, displace, flattened, planes, resize, slopes
from .likelihood import LikelihoodMap, heavy_tailed

# Grey levels per spread of brightness, in the 8-bit pictures that the flow is measured on.
CONTRAST = 50.0
# The flow is measured on windows shrunk to about this many pixels.
PIXELS = 9000
# Where the outline rests on the flow alone, it is measured on more pixels, and refined.
CAREFUL_PIXELS, REFINEMENTS = 20000, 5
# Side of the neighbourhood in which the carried picture is compared with the new one.
NEIGHBOURHOOD = 7
# Variance of brightness, in squared spreads, under which there is no texture to follow.
FLAT = 0.002
# The flow cannot be measured in a window smaller than this.
LEAST_SIDE = 16
# Log-odds per pixel of distance from the carried outline, and from where on they grow more slowly.
STIFFNESS, TAIL = 1.0, 2.0
# Between these cross-entropies appearance ceases to locate the outline. Its errors repeat in each frame
# and would add up, so the flow then becomes `RIGID` times as stiff, times its mean trust to this power.
UNRELIABLE, RIGID, STEEP = (0.2, 0.3), 250.0, 5
# Between these mean trusts the flow has proved itself, and is kept to where it is unsure as well.
FIRM = (0.6, 0.8)
# That holds for tissue, which moves as one. From this gradient of the flow at the outline, the object slides
# over its background, and the flow there is a blend of the two.
SLIP = 0.4
# Under this mean trust at the outline the flow says nothing, and is left out for some frames.
USELESS, REST = 0.3, 5


@dataclass(frozen=True, eq=False)
class Flow:
    """The log-odds that the carried outline gives each pixel, and the trust in them from 0 to 1."""

    logit: np.ndarray
    trust: np.ndarray


class FlowPropagator:
    """Carries one object's outline from each window to the next. All planes of a volume move alike.

    `loss` is the cross-entropy of the appearance: the worse that is, the more the flow counts. `firm`
    says, from 0 to 1, how far the outline rests on it alone.
    """

    def __init__(self, box: Box, texture: np.ndarray, loss: float) -> None:
        self.box, self.texture, self.rest = box, texture, 0
        self.need, self.firm = float(np.interp(loss, UNRELIABLE, (0, 1))), 0.0
        # Sums of the trust and of the flow's gradient at the outline, and the frames in them.
        self.record = np.zeros(3)

    def carry(self, box: Box, reading: LikelihoodMap, source: Box, distance: np.ndarray) -> Flow | None:
        """Moves on to a new window. `distance` is the last outline, over `source`."""
        assert reading.texture is not None
        old, earlier, now = self.box, self.texture, reading.texture
        self.box, self.texture, self.rest = box, now, max(self.rest - 1, 0)
        if self.rest or old != source:
            return None
        before, shared = now.copy(), intersect(old, box)
        before[relative(shared, box)] = earlier[relative(shared, old)]
        dy, dx, trust = self._measure(*(flattened(p) / len(planes(p)) for p in (now, before)))
        distance = displace(reframe(distance, source, box, distance.min()), dy, dx)
        trust = trust * reading.visible
        rim = (np.abs(distance) < 2) & (reading.visible > 0)
        edge = trust[rim]
        usual = float(edge.mean()) if edge.size else 0.0
        if edge.size and usual < USELESS and reading.visible.mean() > 0.8:
            self.rest = REST
        stiffness = trust
        if self.need and edge.size:
            slip = np.sqrt(sum(slope**2 for way in (dy, dx) for slope in slopes(way)))
            self.record += usual, float(slip[flattened(rim) > 0].mean()), 1
            mean_trust, mean_slip = (self.record[:2] / self.record[2]).tolist()
            self.firm = float(np.interp(mean_trust, FIRM, (0, 1)))
            hold = np.maximum(trust * usual**STEEP, self.firm * reading.visible)
            stiffness = trust + hold * (RIGID * self.need / (1 + (mean_slip / SLIP) ** 4))
        return Flow(stiffness * heavy_tailed(distance * STIFFNESS, TAIL), trust)

    def _measure(self, now: np.ndarray, before: np.ndarray) -> list[np.ndarray]:
        """How far away each pixel of `now` was in `before`, along y and x, and the trust in that.

        Trust is the local correlation of the two pictures once aligned. Noise, an occluder or lost focus
        take it to zero.
        """
        careful = self.firm > 0.1
        # Dense inverse search, by Kroeger et al. (2016).
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        estimator.setFinestScale(0)
        estimator.setGradientDescentIterations(8)
        estimator.setVariationalRefinementIterations(REFINEMENTS * careful)
        shape, shrink = now.shape, max(np.sqrt(now.size / (CAREFUL_PIXELS if careful else PIXELS)), 1.0)
        small = tuple(max(int(n / shrink), LEAST_SIDE) for n in shape)
        now, before = resize(now, small), resize(before, small)
        pair = [cv2.addWeighted(p, CONTRAST, p, 0, 128, dtype=cv2.CV_8U) for p in (now, before)]
        dx, dy = cv2.split(estimator.calc(*pair, None))  # type: ignore[call-overload]
        moved = displace(before, dy, dx)
        a, b = _mean(now), _mean(moved)
        together = _mean(now * moved) - a * b
        total = _mean(now * now + moved * moved) - a * a - b * b
        trust = _mean(((2 * together + FLAT) / (total + FLAT)).clip(0, 1))
        return [resize(v, shape) for v in (dy * (shape[0] / small[0]), dx * (shape[1] / small[1]), trust)]


def _mean(values: np.ndarray) -> np.ndarray:
    return by_plane(lambda plane: cv2.blur(plane, (NEIGHBOURHOOD, NEIGHBOURHOOD)), values)
