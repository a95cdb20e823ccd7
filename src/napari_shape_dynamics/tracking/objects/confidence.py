"""How far to trust an outline: an estimate of its IoU with the true one.

The estimate is `exp(-cost)`, where the cost is a weighted sum of signs of error, each as a share of the
outline's area. The weights are rounded from a least-squares fit to the true IoUs of the benchmark's outlines.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...evidence.histogram import MIN_POOLING
from ...runtime.kernels import kernel
from ...shapes.raster import parts
from ...shapes.scalars import F, tanh
from ..softmask import SoftMask
from .observation import Observation

# Weights of the pixels that the log-odds leave in doubt, of those inside that the evidence denies, and of the
# logarithm of the frames since its pixels were seen.
DOUBT_COST, DENIAL_COST, STALENESS_COST = 2.9, 0.25, 0.04
# Weights of the drift, of the share in other pieces than the largest, and under a classifier of the share
# that differs from the prediction.
DRIFT_COST, FRAGMENT_COST, SURPRISE_COST = 10.0, 1.3, 0.25
# Drift is the running mean, at this rate per frame, of the object-like pixels that the outline leaves out
# within this many pixels. Where nothing marks its edge, an outline wanders, and it does not find its way
# back.
DRIFT_RATE, DRIFT_REACH = 0.03, 5.0
# An outline has shattered if it is in this many pieces, and the largest lacks this share of it.
SHATTERED_PIECES, SHATTERED_SHARE = 3, 0.4
# A pixel is looked at for the reliance on the prior from these log-odds on.
MIN_LOOKED_LOGIT = -4.4
MIN_CONFIDENCE = 0.01


@dataclass(frozen=True)
class Warnings:
    """What an outline's history and shape say against it: its `drift` since it was last given, the `cost` of
    that and of the other signs, and a `flag` for the user."""

    drift: float = 0.0
    cost: float = 0.0
    flag: str = ""

    def after(
        self, observation: Observation, distance: np.ndarray, expected: np.ndarray | None, pieces: int
    ) -> "Warnings":
        """The warnings for the next outline, of this `distance` map and in `pieces` that should be one.

        `expected` is the predicted distance map, if a change from that is a sign of error.
        """
        likelihood, compared = observation.likelihood, distance if expected is None else expected
        area, left_out, both, either = _overlaps(distance.ravel(), likelihood.logit.ravel(), compared.ravel())
        # Noise leaves out pixels too, and those say nothing about drift.
        left_out *= likelihood.pooling <= MIN_POOLING
        drift = self.drift + DRIFT_RATE * (left_out / area - self.drift)
        loose = 1 - float(parts(distance > 0)[1].max()) / area if pieces > 1 else 0.0
        cost = DRIFT_COST * drift + FRAGMENT_COST * loose + SURPRISE_COST * (1 - both / either)
        return Warnings(drift, cost, "shattered" * (pieces >= SHATTERED_PIECES and loose > SHATTERED_SHARE))


@kernel
def _overlaps(distance: np.ndarray, evidence: np.ndarray, expected: np.ndarray) -> tuple[int, int, int, int]:
    """Pixels inside; object-like ones just outside; and those in both or either of it and `expected`."""
    area = left_out = both = either = 0
    for i in range(len(distance)):
        inside, foreseen = distance[i] > 0, expected[i] > 0
        left_out += (not inside) & (distance[i] > F(-DRIFT_REACH)) & (evidence[i] > 0)
        area, both, either = area + inside, both + (inside & foreseen), either + (inside | foreseen)
    return max(area, 1), left_out, both, max(either, 1)


@kernel
def _tally(logit: np.ndarray, evidence: np.ndarray) -> tuple[float, float, float, float]:
    """Pixels inside; those expected to be wrong; those inside that the evidence denies; and the share of the
    pixels inside or near that the evidence leaves open."""
    area = wrong = denied = looked = unsettled = F(0)
    for i in range(len(logit)):
        inside, near = F(logit[i] > 0), F(logit[i] > F(MIN_LOOKED_LOGIT))
        wrong += near * F(0.5) * (F(1) - tanh(abs(logit[i])))
        area, denied = area + inside, denied + inside * F(evidence[i] < 0)
        looked, unsettled = looked + near, unsettled + near / (F(1) + evidence[i] * evidence[i])
    return max(area, F(1)), wrong, denied, unsettled / max(looked, F(1))


def with_confidence(
    draft: SoftMask, observation: Observation, age: np.ndarray | float, warnings: Warnings
) -> SoftMask:
    """`draft` with its confidence, flag and reliance on the prior. `age` is as in `PreviousContour`."""
    area, wrong, denied, reliance = _tally(draft.logit.ravel(), observation.likelihood.logit.ravel())
    staleness = float(((draft.hidden & (draft.logit > 0)) * age).sum()) / area if draft.hidden.any() else 0.0
    cost = (DOUBT_COST * wrong + DENIAL_COST * denied) / area + STALENESS_COST * math.log1p(staleness)
    confidence = min(max(math.exp(-cost - warnings.cost), MIN_CONFIDENCE), 1.0)
    return replace(draft, confidence=confidence, reliance=reliance, flag=warnings.flag)
