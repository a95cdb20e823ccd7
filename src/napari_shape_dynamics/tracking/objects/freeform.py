"""The second stage: a free-form level set, pulled by the evidence, a shape force and its own length."""

import numpy as np

from ...evidence.histogram import MAX_LOGIT
from ...evidence.likelihood import heavy_tailed
from ...runtime.kernels import kernel
from ...shapes.blurring import blurred
from ...shapes.raster import volume
from ...shapes.scalars import F, tanh
from .observation import Observation

# Log-odds per `slack` of distance from the expected outline, and from where on they grow more slowly.
STIFFNESS, TAIL = 1.7, 1.4
# Pooled evidence counts in full over a radius of this share of the detail's spread.
RESOLVED = 0.8
# Log-odds by which agreeing neighbours pull a pixel over (the length term), their radius, and the rounds.
LENGTH, LENGTH_RADIUS, ROUNDS = 1.5, 1.2, 2


@kernel
def _unpooled(
    evidence: np.ndarray, expected: np.ndarray, visible: np.ndarray, width: float, pooling: float, gain:
    float, weight: float, spacing: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """`weight` of the pooled `evidence`, with what pooling takes from the `expected` shape given back."""
    soft = np.empty(expected.shape, np.float32)
    sharp, distance, seen, own = soft.ravel(), expected.ravel(), visible.ravel(), evidence.ravel()
    for i in range(len(sharp)):
        sharp[i] = tanh(distance[i] * F(1 / width)) * seen[i]
    out = blurred(soft, pooling, spacing)
    pooled = out.ravel()
    for i in range(len(sharp)):
        pooled[i] = min(
            max((own[i] + F(0.5 * gain) * (sharp[i] - pooled[i])) * F(weight), F(-MAX_LOGIT)), F(MAX_LOGIT)
        )
    return out


@kernel
def _shortened(
    force: np.ndarray, evidence: np.ndarray, visible: np.ndarray, length: float, spacing: np.ndarray
) -> np.ndarray:
    """`force` plus `evidence`, after mean-field rounds in which each visible pixel is pulled to its
    neighbours."""
    soft, out = np.empty(force.shape, np.float32), np.empty(force.shape, np.float32)
    prior, own, seen, side, logit = (
        force.ravel(),
        evidence.ravel(),
        visible.ravel(),
        soft.ravel(),
        out.ravel(),
    )
    for i in range(len(logit)):
        logit[i] = prior[i] + own[i]
    for _ in range(ROUNDS):
        for i in range(len(logit)):
            side[i] = tanh(F(0.5) * logit[i])
        around = blurred(soft, np.float64(LENGTH_RADIUS), spacing).ravel()
        for i in range(len(logit)):
            logit[i] = prior[i] + own[i] + F(length) * seen[i] * around[i]
    return out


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
    evidence, visible = volume(likelihood.logit), volume(likelihood.visible)
    if likelihood.noisy:
        # Pooling wears away corners and thin parts, and finer detail cannot be told from the noise.
        pooling = likelihood.pooling
        width, weight = max(slack, 0.5 * pooling), min(RESOLVED * detail / pooling, 1.0)
        evidence = _unpooled(
            evidence, volume(expected), visible, width, pooling, likelihood.gain, weight, spacing
        )
    return _shortened(volume(logit), evidence, visible, LENGTH, spacing).reshape(expected.shape)
