"""The second stage: a free-form level set, pulled by the evidence, a shape force and its own length."""

import numpy as np

from ...evidence.histogram import MAX_LOGIT
from ...evidence.likelihood import heavy_tailed
from ...shapes.raster import blur
from .observation import Observation

# Log-odds per `slack` of distance from the expected outline, and from where on they grow more slowly.
STIFFNESS, TAIL = 1.7, 2.0
# Pooled evidence counts in full over a radius of this share of the detail's spread.
RESOLVED = 0.6
# Log-odds by which agreeing neighbours pull a pixel over (the length term), their radius, and the rounds.
LENGTH, LENGTH_RADIUS, ROUNDS = 1.5, 1.2, 2


def finish(
    expected: np.ndarray,
    slack: float,
    observation: Observation,
    spacing: np.ndarray,
    looseness: np.ndarray | float = 1.0,
    *,
    yields: bool = True,
    detail: float = np.inf,
) -> np.ndarray:
    """Log-odds of the object. `expected` is the shape force's distance map, good to about `slack` pixels.

    `looseness` is each pixel's factor on that. If the force `yields`, clear evidence overrules it however
    far from `expected`. `detail` is how far, in pixels and in the long run, outlines lie from any shape
    of the first stage.
    """
    likelihood, logit = observation.likelihood, expected * (STIFFNESS / slack / looseness)
    if yields:
        logit = heavy_tailed(logit, TAIL)
    if (guide := likelihood.guide) is not None:
        logit = logit * (1 - guide.share) + guide.logit
    evidence = likelihood.logit
    if likelihood.noisy:
        # Pooling wears away corners and thin parts. Give back what it takes from the expected shape.
        soft = np.tanh(expected * (1 / max(slack, 0.5 * likelihood.pooling))) * likelihood.visible
        evidence = evidence + 0.5 * likelihood.gain * (soft - blur(soft, likelihood.pooling, spacing))
        # Detail that is finer than the pooling cannot be told from the noise.
        evidence = (evidence * min(RESOLVED * detail / likelihood.pooling, 1)).clip(-MAX_LOGIT, MAX_LOGIT)
    out = logit = logit + evidence
    length = LENGTH * likelihood.visible
    for _ in range(ROUNDS):
        out = logit + length * blur(np.tanh(0.5 * out), LENGTH_RADIUS, spacing)
    return out
