"""The mixture of autoregressive models (eq. 10, 11 and 16 of Cremers, 2007)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from .autoregression import Autoregression


@dataclass(frozen=True, eq=False)
class Mixture:
    """A model for each mode, and the chance `transitions[i, j]` that mode j follows mode i."""

    models: tuple[Autoregression, ...]
    transitions: np.ndarray

    @property
    def order(self) -> int:
        return max(model.order for model in self.models)

    @property
    def dwell(self) -> np.ndarray:
        """The mean number of frames for which each mode lasts."""
        with np.errstate(divide="ignore"):
            return 1 / (1 - self.transitions.diagonal())

    def _log_densities(self, state: np.ndarray, history: np.ndarray) -> np.ndarray:
        return np.array([model.log_density(state, history) for model in self.models])

    def energy(self, state: np.ndarray, history: np.ndarray) -> float:
        """The dynamical shape energy: minus the logarithm of the sum in eq. 10."""
        return -float(logsumexp(self._log_densities(state, history)))

    def mode_weights(self, state: np.ndarray, history: np.ndarray) -> np.ndarray:
        """Eq. 16: each mode's share of the sum in eq. 10."""
        return np.exp(self._log_densities(state, history) + self.energy(state, history))


def sticky_transitions(sequences: list[np.ndarray], count: int) -> np.ndarray:
    """Transition chances from sequences of mode numbers. Any mode may follow any other."""
    # One imagined change of mode in 20 further frames, for changes that training never showed.
    seen = np.where(np.eye(count, dtype=bool), 20.0, 1 / max(count - 1, 1))
    for modes in sequences:
        np.add.at(seen, (modes[:-1], modes[1:]), 1)
    return seen / seen.sum(1, keepdims=True)
