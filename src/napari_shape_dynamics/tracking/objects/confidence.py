"""How far to trust an outline: an estimate of its IoU with the true one."""

import math
from dataclasses import replace

import numpy as np

from ...runtime.kernels import kernel
from ..softmask import SoftMask
from .observation import Observation

# The log-odds are surer than they should be, since neighbouring pixels err together.
LOGIT_TEMPERATURE = 0.5
# A pixel is in doubt within these log-odds of zero.
MAX_DOUBTFUL_LOGIT = 4.4
# Confidence lost for each frame since the object's pixels were seen.
STALENESS = 0.03


@kernel
def _tally(logit: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Pixels inside; expected wrong ones inside and outside; those inside that the evidence denies;
    those inside or in doubt, and how many of them the evidence leaves open."""
    out = np.zeros(6)
    for i in range(len(logit)):
        if logit[i] > -MAX_DOUBTFUL_LOGIT:
            inside = logit[i] > 0
            out[0] += inside
            if logit[i] < MAX_DOUBTFUL_LOGIT:
                out[1 if inside else 2] += 1 / (1 + math.exp(LOGIT_TEMPERATURE * abs(logit[i])))
            out[3] += inside and evidence[i] < 0
            out[4] += 1
            out[5] += 1 / (1 + evidence[i] * evidence[i])
    return out


def with_confidence(draft: SoftMask, observation: Observation, age: np.ndarray | float) -> SoftMask:
    """`draft` with its confidence and reliance on the prior. `age` is as in `PreviousContour`."""
    area, extra, missing, denied, looked, open_ = _tally(
        draft.logit.ravel(), observation.likelihood.logit.ravel()
    )
    unseen = draft.hidden & (draft.logit > 0)
    staleness = float((unseen * age).sum()) / area if unseen.any() else 0.0
    confidence = (area - extra) / (area + missing) * (1 - 0.5 * denied / area) / (1 + STALENESS * staleness)
    return replace(draft, confidence=confidence, reliance=open_ / looked)
