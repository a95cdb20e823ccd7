"""Motion as evidence: carries the last outline along the optical flow, and says where to trust that."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..data.patch import extent, intersect, reframe, relative, translated
from ..runtime.kernels import kernel
from ..shapes.raster import by_plane, displace, resize, slopes
from .appearance import Appearance
from .likelihood import Guide, LikelihoodMap, heavy_tailed
from .sources import Anchor, EvidenceSource, ObservationModel, Window

# Cross-entropy under which appearance needs no help from the flow.
MIN_LOSS = 0.05
# Share of the shape force that a fully trusted flow takes over.
FORCE_SHARE = 0.7
# Grey levels per spread of brightness, in the 8-bit pictures that the flow is measured on.
CONTRAST = 50.0
# The pixels that a window is shrunk to, and the refinements of the flow: usually, and where the outline rests
# on the flow alone.
USUAL_EFFORT, CAREFUL_EFFORT = (9000, 0), (20000, 5)
# Side of the neighbourhood in which the carried picture is compared with the new one.
NEIGHBOURHOOD = 7
# Variance of brightness, in squared spreads, under which there is no texture to follow.
MIN_TEXTURE = 0.002
# The flow cannot be measured in a window smaller than this.
MIN_SIDE = 16
# Log-odds per pixel of distance from the carried outline, and from where on they grow more slowly.
STIFFNESS, TAIL = 1.0, 2.0
# Between these cross-entropies appearance ceases to locate the outline. Its errors repeat in each frame
# and would add up, so the flow then becomes `MAX_STIFFNESS` times as stiff, times its mean trust to this
# power.
UNRELIABLE_LOSS, MAX_STIFFNESS, TRUST_POWER = (0.25, 0.3), 250.0, 5
# Between these mean trusts the flow has proved itself, and is kept to where it is unsure as well.
PROVEN_TRUST = (0.6, 0.8)
# That holds for tissue, which moves as one. From this gradient of the flow at the outline, the object slides
# over its background, and the flow there is a blend of the two.
MAX_SLIP = 0.4
# Under this mean trust at the outline the flow says nothing, and is left out for some frames.
MIN_TRUST, REST_FRAMES = 0.3, 5


@kernel
def _at_outline(distance: np.ndarray, visible: np.ndarray, plane: np.ndarray) -> tuple[float, float]:
    """The sum of a `plane` of values over the visible pixels near the outline in all planes, and their
    number."""
    total = count = np.float32(0)
    for start in range(0, len(distance), len(plane)):
        way, seen = distance[start:], visible[start:]
        for i in range(len(plane)):
            near = np.float32((abs(way[i]) < np.float32(2)) & (seen[i] > 0))
            total, count = total + near * plane[i], count + near
    return float(total), float(count)


def needs_flow(appearance: Appearance) -> bool:
    """True if the objects have texture, which is when the small network is used, and that leaves doubt."""
    return appearance.learned is not None and appearance.loss > MIN_LOSS


@dataclass(frozen=True, eq=False)
class FlowSource(EvidenceSource):
    """`texture` gives the grey picture of an anchor's window, and `loss` is the appearance's
    cross-entropy."""

    texture: Callable[[Anchor], np.ndarray]
    loss: float

    def follow(self, anchor: Anchor, previous: ObservationModel | None) -> "FlowPropagator":
        return FlowPropagator(anchor.window, self.texture(anchor), self.loss)


class FlowPropagator(ObservationModel):
    """Carries one object's outline from each window to the next. All planes of a volume move alike.

    `loss` is the cross-entropy of the appearance: the worse that is, the more the flow counts. `firm`
    says, from 0 to 1, how far the outline rests on it alone.
    """

    def __init__(self, window: Window, texture: np.ndarray, loss: float) -> None:
        self.box, self.texture, self.rest = window.box, texture, 0
        # The outline in the window last read, if one was found.
        self.distance: np.ndarray | None = window.distance
        self.need, self.firm = float(np.interp(loss, UNRELIABLE_LOSS, (0, 1))), 0.0
        # Sums of the trust and of the flow's gradient at the outline, and the frames in them.
        self.record = np.zeros(3)

    def learn(self, window: Window, visible: np.ndarray, in_view: bool) -> None:
        self.distance = window.distance

    def shift(self, offset: np.ndarray) -> None:
        self.box = translated(self.box, offset)

    def revise(self, window: Window, likelihood: LikelihoodMap) -> LikelihoodMap:
        assert likelihood.texture is not None
        old, earlier, distance, box, now = (
            self.box,
            self.texture,
            self.distance,
            window.box,
            likelihood.texture,
        )
        self.box, self.texture, self.distance, self.rest = box, now, None, max(self.rest - 1, 0)
        shared, visible = intersect(old, box), likelihood.visible
        if self.rest or distance is None or not all(extent(shared)):
            return likelihood
        before = now.copy()
        before[relative(shared, box)] = earlier[relative(shared, old)]
        dy, dx, trust = self._measure(*(p.mean(0) if p.ndim == 3 else p for p in (now, before)))
        distance = displace(reframe(distance, old, box, float(distance.min())), dy, dx)
        total, count = _at_outline(distance.ravel(), visible.ravel(), trust.ravel())
        usual, rigid = total / max(count, 1), 0.0
        if count and usual < MIN_TRUST and visible.mean() > 0.8:
            self.rest = REST_FRAMES
        if self.need and count:
            slip = np.sqrt(sum(slope * slope for way in (dy, dx) for slope in slopes(way)))
            self.record += usual, _at_outline(distance.ravel(), visible.ravel(), slip.ravel())[0] / count, 1
            mean_trust, mean_slip = (self.record[:2] / self.record[2]).tolist()
            self.firm = float(np.interp(mean_trust, PROVEN_TRUST, (0, 1)))
            rigid = MAX_STIFFNESS * self.need / (1 + (mean_slip / MAX_SLIP) ** 4)
        trust = stiffness = trust * visible
        if rigid:
            stiffness = trust + np.maximum(
                trust * (rigid * usual**TRUST_POWER), (rigid * self.firm) * visible
            )
        guide = Guide(stiffness * heavy_tailed(distance * STIFFNESS, TAIL), FORCE_SHARE * trust)
        return replace(likelihood, guide=guide)

    def _measure(self, now: np.ndarray, before: np.ndarray) -> list[np.ndarray]:
        """How far away each pixel of `now` was in `before`, along y and x, and the trust in that.

        Trust is the local correlation of the two pictures once aligned. Noise, an occluder or lost focus
        take it to zero.
        """
        pixels, refinements = CAREFUL_EFFORT if self.firm > 0.1 else USUAL_EFFORT
        # Dense inverse search, by Kroeger et al. (2016).
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        estimator.setFinestScale(0)
        estimator.setGradientDescentIterations(8)
        estimator.setVariationalRefinementIterations(refinements)
        shape, shrink = now.shape, max(np.sqrt(now.size / pixels), 1.0)
        small = tuple(max(int(n / shrink), MIN_SIDE) for n in shape)
        now, before = resize(now, small), resize(before, small)
        pair = [cv2.addWeighted(p, CONTRAST, p, 0, 128, dtype=cv2.CV_8U) for p in (now, before)]
        dx, dy = cv2.split(estimator.calc(*pair, None))  # type: ignore[call-overload]
        moved = displace(before, dy, dx)
        a, b = _mean(now), _mean(moved)
        together = _mean(now * moved) - a * b
        total = _mean(now * now + moved * moved) - a * a - b * b
        trust = _mean(((2 * together + MIN_TEXTURE) / (total + MIN_TEXTURE)).clip(0, 1))
        return [resize(v, shape) for v in (dy * (shape[0] / small[0]), dx * (shape[1] / small[1]), trust)]


def _mean(values: np.ndarray) -> np.ndarray:
    return by_plane(lambda plane: cv2.blur(plane, (NEIGHBOURHOOD, NEIGHBOURHOOD)), values)
