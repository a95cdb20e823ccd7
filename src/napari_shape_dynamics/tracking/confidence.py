"""How far to trust an outline: an estimate of its IoU with the true one."""

import numpy as np

from ..evidence.reading import Reading

# The log-odds are surer than they should be, since neighbouring pixels err together.
HUMILITY = 0.5


def judge(logit: np.ndarray, reading: Reading, hidden: np.ndarray, staleness: float) -> tuple[float, float]:
    """Confidence and reliance on the prior, both from 0 to 1.

    `staleness` is the mean number of frames since the object's pixels were seen.
    """
    mask = logit > 0
    area = max(np.count_nonzero(mask), 1)
    doubt = 0.5 - 0.5 * np.abs(np.tanh((0.5 * HUMILITY) * logit))
    doubt *= doubt > 0.1
    inside, total = float(doubt[mask].sum()), float(doubt.sum())
    sharpness = (area - inside) / (area + total - inside)
    contradicted = np.count_nonzero(mask & (reading.logit < 0)) / area
    confidence = sharpness * (1 - 0.5 * contradicted) / (1 + 0.03 * staleness)
    edge = doubt > 0
    said = np.abs(reading.logit[mask | edge]) * ~hidden[mask | edge]
    return confidence, float(np.mean(1 - np.tanh(0.5 * said))) if said.size else 1.0
