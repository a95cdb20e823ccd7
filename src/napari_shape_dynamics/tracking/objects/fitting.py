"""The first stage under each hypothesis: the modes compete, and so do "visible" and "hidden here"."""

import math
from dataclasses import dataclass

import numpy as np

from ...shapes.distance import heaviside
from .filter import BEHIND, Filter, Hypothesis
from .observation import Observation
from .occlusion import find_occluder
from .subspace import DataTerm

# Share of its price that an occluder must still earn once the shape has been fitted with and without it.
PRICE_AFTER_FIT = 0.3
# With less than this share of the object visible, appearance has found the occluder, and it is the one.
IN_THE_OPEN = 0.8
# The usual area follows the expected one at this rate per frame, and agrees with it to within this share.
# Without it an outline that has lost a part would take that part for an occluder from then on.
AREA_RATE, USUAL = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Forecast:
    """The hypotheses about a frame, before it is seen. `jump` is a state to start from, far from them."""

    candidates: list[Hypothesis]
    jump: np.ndarray | None = None

    @property
    def mean(self) -> np.ndarray:
        return self.candidates[0].mean if self.jump is None else self.jump


@dataclass(eq=False)
class Fitter:
    """Fits one object's frames. `area` is its usual one; `occluded` says if an occluder won the last."""

    filter: Filter
    spacing: np.ndarray
    area: float
    occluded: bool = False

    def fit(
        self, forecast: Forecast, template: np.ndarray, observation: Observation, expected: np.ndarray | None
    ) -> tuple[list[Hypothesis], Observation]:
        """The hypotheses after the frame, and the observation less an occluder.

        One is looked for if the `expected` distance map is given.
        """
        found, variance = self._fitted(
            forecast, template, observation.signal, observation, cluttered=expected is None
        )
        recent, self.occluded, reading = self.occluded, False, observation.reading
        if expected is None:
            return found, observation
        inside = heaviside(expected)
        if (inside * reading.visible).sum() < IN_THE_OPEN * inside.sum() and not recent:
            return found, observation
        area = float(inside.sum())
        shortfall = self.area - float(np.clip(self.area, area * (1 - USUAL), area * (1 + USUAL)))
        occluder = find_occluder(observation, inside, shortfall, recent)
        if occluder is None:
            self.area += (area - self.area) * AREA_RATE
            return found, observation
        rest = observation.without(occluder.region)
        behind = self._fitted(forecast, template, observation.signal, rest)[0]
        covered = occluder.level * float(
            ((1 - 2 * observation.signal) * reading.visible)[occluder.region].sum()
        )
        gain = max(h.log_weight for h in behind) - max(h.log_weight for h in found)
        self.occluded = 2 * variance * gain - covered > PRICE_AFTER_FIT * occluder.price
        return (behind, rest) if self.occluded else (found, observation)

    def _fitted(
        self,
        forecast: Forecast,
        template: np.ndarray,
        signal: np.ndarray,
        observation: Observation,
        cluttered: bool = False,
    ) -> tuple[list[Hypothesis], float]:
        kalman, reading, scale = self.filter, observation.reading, math.exp(forecast.mean[-1])
        term = DataTerm(
            kalman.space,
            template,
            signal,
            reading.visible,
            reading.variance,
            observation.box,
            self.spacing,
            scale,
            cluttered,
        )
        start = None if forecast.jump is None else forecast.jump[kalman.measured]
        found: list[Hypothesis] = []
        best = -math.inf
        for candidate in forecast.candidates:
            fit = term.fit(*kalman.prior(candidate), start, best - BEHIND - candidate.log_weight)
            if not found or candidate.log_weight + fit.log_evidence > best - BEHIND:
                found.append(kalman.update(candidate, fit.pull, fit.damping, fit.log_evidence))
                best = max(best, found[-1].log_weight)
        return found, term.variance
