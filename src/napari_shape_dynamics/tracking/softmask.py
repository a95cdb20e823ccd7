"""One object's log-odds in one frame, before objects compete for pixels."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.outline import Outline, Status
from ..data.patch import Box, Patch, bounds, extent, intersect, reframe, relative
from ..shapes.binning import Binning
from ..shapes.raster import grow, sigmoid
from ..shapes.space import rescaled

# Log-odds beyond a soft mask's box, and of painted pixels.
CERTAIN = 15.0
# Under this IoU the masks of the two sweeps are not blended, and the surer one stands.
MIN_AGREEMENT = 0.1


@dataclass(frozen=True, eq=False)
class SoftMask:
    """`logit` and `hidden` cover `box`. `age` counts the frames since the seed that it was tracked from.

    `covered` is true if something can be seen to hide the object: missing or unfamiliar pixels, an occluder
    of its own colour, or another object. It is false if the object is merely not found.
    """

    box: Box
    logit: np.ndarray
    hidden: np.ndarray
    status: Status
    confidence: float
    weights: np.ndarray
    coefficients: np.ndarray
    pose: np.ndarray
    reliance: float
    age: int = 0
    flag: str = ""
    covered: bool = False
    pretrained: bool = False

    @classmethod
    def of(
        cls,
        patch: Patch,
        status: Status,
        confidence: float,
        weights: np.ndarray,
        coefficients: np.ndarray,
        pose: np.ndarray,
    ) -> "SoftMask":
        """The soft mask of an outline that is given, or of none."""
        logit = np.where(patch.mask, np.float32(2 * CERTAIN), np.float32(-CERTAIN))
        reliance = float(status != "painted")
        return cls(
            patch.box,
            logit,
            np.zeros_like(patch.mask),
            status,
            confidence,
            weights,
            coefficients,
            pose,
            reliance,
        )

    @property
    def present(self) -> bool:
        return self.logit.size > 0

    def compact(self) -> "SoftMask":
        """The soft mask in half the memory, to wait for the sweep from the other side."""
        return replace(self, logit=self.logit.astype(np.float16))

    def over(self, box: Box) -> np.ndarray:
        return reframe(self.logit.astype(np.float32, copy=False), self.box, box, -CERTAIN)

    def in_pixels(self, binning: Binning, spacing: np.ndarray, painted: Patch | None) -> "SoftMask":
        """The soft mask, which is in bins, on the frame's own pixels. What was `painted` comes back
        exactly."""
        if binning.side == 1:
            return self
        pose = binning.pose(self.pose, spacing)
        tight = bounds(self.logit > 0)
        if painted is not None or not all(extent(tight)):
            patch = painted or Patch.nothing(len(spacing))
            return SoftMask.of(patch, self.status, self.confidence, self.weights, self.coefficients, pose)
        tight = grow(tight, 0, spacing, self.logit.shape)
        bins = tuple(slice(s.start + b.start, s.stop + b.start) for s, b in zip(tight, self.box, strict=True))
        logit, box = binning.spread(self.logit[tight].astype(np.float32), bins)
        hidden = np.zeros(logit.shape, bool)
        if self.hidden.any():
            hidden = binning.spread(self.hidden[tight].astype(np.float32), bins)[0] > 0.5
        return replace(self, box=box, logit=logit, hidden=hidden, pose=pose)


def fuse(first: SoftMask, second: SoftMask) -> SoftMask:
    """One soft mask from those of the seeds on either side. The nearer and the surer counts for more."""
    if not (first.present and second.present) or first.status == "painted":
        return max(first, second, key=lambda soft: (soft.status == "painted", soft.present, -soft.age))
    trust = [(soft.confidence + 0.01) ** 4 / max(soft.age, 0.01) for soft in (first, second)]
    share = trust[0] / sum(trust)
    box = tuple(
        slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(first.box, second.box, strict=True)
    )
    a, b, main = first.over(box), second.over(box), first if share >= 0.5 else second
    agreement = Patch(box, a > 0).iou(Patch(box, b > 0))
    logit = share * a + (1 - share) * b if agreement > MIN_AGREEMENT else main.over(box)
    return replace(
        main,
        box=box,
        logit=logit,
        hidden=reframe(main.hidden, main.box, box, False),
        confidence=main.confidence * max(agreement, MIN_AGREEMENT) ** min(share, 1 - share),
        weights=share * first.weights + (1 - share) * second.weights,
        flag=first.flag or second.flag,
        pretrained=first.pretrained or second.pretrained,
    )


def overlapping(boxes: list[Box]) -> list[np.ndarray]:
    """For each box the numbers of the others that it meets."""
    if len(boxes) < 2:
        return [np.zeros(0, int)] * len(boxes)
    ends = np.array([[(s.start, s.stop) for s in box] for box in boxes])
    meets = np.logical_and.reduce(ends[:, None, :, 0] < ends[None, :, :, 1], axis=-1)
    meets &= meets.T
    np.fill_diagonal(meets, False)
    return [np.flatnonzero(row) for row in meets]


def compete(masks: dict[int, SoftMask], taken: list[Patch], pixel: float) -> dict[int, Outline]:
    """Outlines in which each pixel goes to the object with the best odds, and none of `taken` to any."""
    labels, out = sorted(masks), {}
    rivals = [masks[label] for label in labels]
    boxes = [soft.box for soft in rivals] + [patch.box for patch in taken]
    for number, near in enumerate(overlapping(boxes)[: len(labels)]):
        soft = rivals[number]
        mask = soft.logit > 0
        for other in near if soft.status != "painted" else ():
            rival = rivals[other] if other < len(rivals) else taken[other - len(rivals)]
            shared = intersect(soft.box, rival.box)
            here, there = relative(shared, soft.box), relative(shared, rival.box)
            if isinstance(rival, Patch):
                mask[here] &= ~rival.mask[there]
            else:
                mask[here] &= (np.greater_equal if number < other else np.greater)(
                    soft.logit[here], rival.logit[there]
                )
        patch = Patch.around(mask, soft.box)
        tight = relative(patch.box, soft.box)
        probability = (255 * sigmoid(soft.logit[tight].astype(np.float32)) + 0.5).astype(np.uint8)
        covered = patch.empty and soft.status in ("seen", "predicted")
        out[labels[number]] = Outline(
            patch,
            probability,
            soft.hidden[tight] & patch.mask,
            "lost" if covered else soft.status,
            0.0 if covered else float(soft.confidence),
            soft.weights,
            soft.coefficients,
            rescaled(soft.pose, pixel),
            float(soft.reliance),
            soft.flag,
            soft.pretrained,
        )
    return out
