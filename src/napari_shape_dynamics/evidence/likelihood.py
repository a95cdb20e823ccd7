"""What any source of evidence tells the tracker about a window of one frame."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..data.patch import Box
from ..shapes.binning import Frame

# Evidence that has to be pooled over more than this radius in pixels cannot place an outline alone.
NOISY = 0.8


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
    """

    signal: np.ndarray
    variance: float
    logit: np.ndarray
    visible: np.ndarray
    pooling: float = 0.0
    gain: float = 0.0
    texture: np.ndarray | None = None

    @property
    def noisy(self) -> bool:
        """Whether the evidence is too weak to place an outline to the pixel."""
        return self.pooling > NOISY


def heavy_tailed(logit: np.ndarray, tail: float) -> np.ndarray:
    """Log-odds that grow ever more slowly from about `tail` on, so that clear evidence can overrule them."""
    return np.copysign(tail * np.log(1 + np.abs(logit) * (1 / tail)), logit)


class ObservationModel(ABC):
    """Reads the evidence for one object, frame after frame."""

    @abstractmethod
    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        """Evidence in `box` of a (C, ...) frame, where `distance` is the outline that is expected."""

    def texture(self, frame: Frame, box: Box, distance: np.ndarray) -> np.ndarray | None:
        """The `texture` of what `read` gives, without the rest."""
        return None

    def learn(self, distance: np.ndarray, visible: np.ndarray) -> None:
        """Adapts to the window last read, given the outline that was found in it."""
        return None
