"""The second stage: a free-form level set, pulled by the evidence, a shape force and its own length."""

from dataclasses import dataclass

import numpy as np

from ..evidence.histogram import CLEAR
from ..evidence.reading import Reading
from ..shapes.raster import blur, parts

# Log-odds per `slack` of distance from the expected outline. They grow ever more slowly from about
# `TAIL` on, so that clear evidence overrules the prior.
STIFFNESS, TAIL = 1.7, 2.0
# Log-odds per pixel of distance from the outline that the optical flow carried, and their limit.
FLOW_STIFFNESS, FLOW_TAIL = 1.0, 2.0
# Log-odds by which agreeing neighbours pull a pixel over (the length term), their radius, and the rounds.
LENGTH, LENGTH_RADIUS, ROUNDS = 1.5, 1.2, 2
# Share of the blur in pooled evidence that the expected outline's own detail makes up for.
DETAIL = 1.0


@dataclass(frozen=True, eq=False)
class Flow:
    """The last outline's distance map, carried to this frame, and the trust in it from 0 to 1."""

    distance: np.ndarray
    trust: np.ndarray


def _heavy_tailed(logit: np.ndarray, tail: float) -> np.ndarray:
    return np.copysign(tail * np.log1p(np.abs(logit) * (1 / tail)), logit)


def flow_logit(flow: Flow) -> np.ndarray:
    return flow.trust * _heavy_tailed(flow.distance * FLOW_STIFFNESS, FLOW_TAIL)


def finish(
    expected: np.ndarray,
    slack: float,
    reading: Reading,
    flow: Flow | None,
    spacing: np.ndarray,
    yields: bool = True,
) -> np.ndarray:
    """Log-odds of the object. `expected` is the shape force's distance map, good to about `slack` pixels."""
    logit = expected * (STIFFNESS / slack)
    if yields:
        logit = _heavy_tailed(logit, TAIL)
    if flow is not None:
        logit = logit * (1 - 0.7 * flow.trust) + flow_logit(flow)
    evidence = reading.logit
    if reading.pooling > 1:
        soft = 0.5 * np.tanh(expected * (1 / max(np.min(slack), 0.5 * reading.pooling))) * reading.visible
        evidence = (evidence + DETAIL * reading.gain * (soft - blur(soft, reading.pooling, spacing))).clip(
            -CLEAR, CLEAR
        )
    out = logit = logit + evidence
    for _ in range(ROUNDS):
        out = logit + LENGTH * reading.visible * blur(np.tanh(0.5 * out), LENGTH_RADIUS, spacing)
    return out


def attached(logit: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """`logit` less the separate parts that lie wholly off the expected shape."""
    mask = logit > 0
    numbered, sizes = parts(mask)
    if len(sizes) <= 2 and (not mask.any() or (expected[mask] > -1).any()):
        return logit
    keep = np.bincount(numbered[mask & (expected > -1)], minlength=len(sizes)) > 0
    keep[0] = True
    return np.where(keep[numbered], logit, -logit)
