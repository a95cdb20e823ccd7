"""What any source of evidence tells the tracker about a window of one frame."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..patch import Box


@dataclass(frozen=True, eq=False)
class Reading:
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


class Sensor(Protocol):
    """Reads the evidence for one object, frame after frame."""

    def read(self, frame: np.ndarray, box: Box, distance: np.ndarray) -> Reading:
        """Evidence in `box` of a (C, ...) frame, where `distance` is the outline that is expected."""

    def learn(self, distance: np.ndarray, visible: np.ndarray) -> None:
        """Adapts to the window last read, given the outline that was found in it."""
