"""What any source of evidence tells the tracker about a window of one frame."""

from dataclasses import dataclass

import numpy as np

from ..runtime.kernels import kernel
from ..shapes.raster import volume
from ..shapes.scalars import F, log

# Evidence that has to be pooled over more than this radius in pixels cannot place an outline alone.
MAX_SHARP_POOLING = 0.8


@dataclass(frozen=True, eq=False)
class Guide:
    """A whole outline that a source offers in place of the prior's, such as the last one along the flow.

    `logit` is added to each pixel's log-odds, and takes over the `share`, from 0 to 1, of the shape force.
    Unlike appearance, it still counts where an occluder has been fitted.
    """

    logit: np.ndarray
    share: np.ndarray


@dataclass(frozen=True, eq=False)
class LikelihoodMap:
    """Evidence over a window. All arrays are float32.

    Attributes
    ----------
    signal : np.ndarray
        The log-likelihood ratio, scaled to average 1 on the object and 0 off it.
    variance : float
        The noise of `signal` in one pixel, raised by as much as neighbouring pixels are correlated.
    logit : np.ndarray
        Log-odds of the object, pooled over enough pixels to be used one by one.
    visible : np.ndarray
        1 where the pixel says something, 0 where it is missing or looks like an occluder.
    pooling : float
        The radius in pixels over which `logit` was averaged, and so has lost detail.
    gain : float
        The log-odds that one unit of pooled `signal` is worth.
    texture : np.ndarray or None
        A grey picture in which to measure motion, where that is worth doing.
    guide : Guide or None
        An outline from a source that sees the object as a whole.
    """

    signal: np.ndarray
    variance: float
    logit: np.ndarray
    visible: np.ndarray
    pooling: float = 0.0
    gain: float = 0.0
    texture: np.ndarray | None = None
    guide: Guide | None = None

    @classmethod
    def blind(cls, shape: tuple[int, ...]) -> "LikelihoodMap":
        """The map that says nothing about any pixel."""
        nothing = np.zeros(shape, np.float32)
        return cls(nothing, 1.0, nothing, nothing)

    @property
    def noisy(self) -> bool:
        """Whether the evidence is too weak to place an outline to the pixel."""
        return self.pooling > MAX_SHARP_POOLING


@kernel
def _heavy_tailed(logit: np.ndarray, tail: float, out: np.ndarray) -> None:
    for i in range(len(out)):
        size = F(tail) * log(F(1) + abs(logit[i]) * F(1 / tail))
        out[i] = size if logit[i] > 0 else -size


def heavy_tailed(logit: np.ndarray, tail: float) -> np.ndarray:
    """Log-odds that grow ever more slowly from about `tail` on, so that clear evidence can overrule them."""
    out = np.empty(logit.shape, np.float32)
    _heavy_tailed(volume(logit).ravel(), tail, out.ravel())
    return out
