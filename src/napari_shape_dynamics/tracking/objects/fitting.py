"""Both stages of outlining one object in one frame, for any choice of the pixels that count."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...data.patch import Box, reframe
from .contour import PreviousContour
from .filter import MAX_LOG_DEFICIT, Belief, Hypothesis
from .forces import ShapeForce
from .observation import Observation
from .subspace import DataTerm

# The other modes are fitted afresh only if the likeliest is surprised by this many standard deviations.
# Otherwise its own view of the window serves them too.
MAX_SURPRISE = 2.0


@dataclass(frozen=True, eq=False)
class Forecast:
    """The hypotheses about a frame, before it is seen. `jump` is a state to start from, far from them."""

    candidates: list[Hypothesis]
    jump: np.ndarray | None = None

    @property
    def mean(self) -> np.ndarray:
        return self.candidates[0].mean if self.jump is None else self.jump


@dataclass(frozen=True, eq=False)
class Fitted:
    """The first stage: the `hypotheses` once the outline `start`, which is `template` on the aligned grid,
    has been fitted to `observation`. `variance` is the noise that they allow for in each pixel."""

    observation: Observation
    start: PreviousContour
    template: np.ndarray
    hypotheses: list[Hypothesis]
    variance: float

    @property
    def log_weight(self) -> float:
        return max(hypothesis.log_weight for hypothesis in self.hypotheses)


@dataclass(frozen=True, eq=False)
class Outlined:
    """The second stage: the object's `logit` in `pieces`, from the first stage's embedding function `field`.

    `age` counts the frames since each pixel was last seen.
    """

    observation: Observation
    belief: Belief
    field: np.ndarray
    logit: np.ndarray
    pieces: int
    age: np.ndarray | float

    @cached_property
    def mask(self) -> np.ndarray:
        return self.logit > 0


@dataclass(frozen=True, eq=False)
class FrameFit:
    """An object's `belief` and `contour` after the last frame, and what is `expected` over `box` of the
    next."""

    force: ShapeForce
    belief: Belief
    contour: PreviousContour
    forecast: Forecast
    box: Box
    expected: np.ndarray

    @cached_property
    def last(self) -> np.ndarray:
        """The pixels of the window that the object had in the last frame."""
        return reframe(self.contour.distance > 0, self.contour.box, self.box, False)

    def first_stage(self, observation: Observation, cluttered: bool) -> Fitted:
        """Shape vector and pose under each mode. `cluttered` says that nothing will explain clutter away."""
        force = self.force
        start = force.suggest(
            self.contour, observation, self.expected, force.filter.split(self.forecast.mean)[1]
        )
        template = start.template(force.keep)
        found = self._hypotheses(template, observation.signal, observation, cluttered)
        return Fitted(observation, start, template, *found)

    def without(self, fitted: Fitted, region: np.ndarray) -> Fitted:
        """The first stage again, with `region` hidden."""
        rest = fitted.observation.without(region)
        hypotheses = self._hypotheses(fitted.template, fitted.observation.signal, rest, False)[0]
        return replace(fitted, observation=rest, hypotheses=hypotheses)

    def _hypotheses(
        self, template: np.ndarray, signal: np.ndarray, observation: Observation, cluttered: bool
    ) -> tuple[list[Hypothesis], float]:
        kalman, likelihood, forecast = self.force.filter, observation.likelihood, self.forecast
        term = DataTerm(
            kalman.space, template, signal, likelihood.visible, likelihood.variance, self.box,
            self.force.spacing, math.exp(forecast.mean[-1]), cluttered,
        )  # fmt: skip
        start = None if forecast.jump is None else forecast.jump[kalman.measured]
        first, *others = forecast.candidates
        mean, covariance = kalman.prior(first)
        lead = term.fit(mean, covariance, start)
        afresh = bool(others) and lead.surprise(covariance) > MAX_SURPRISE
        fits = [(first.log_weight + lead.log_evidence, first, lead)]
        for other in others:
            needed = max(fit[0] for fit in fits) - MAX_LOG_DEFICIT - other.log_weight
            fit = (
                term.fit(*kalman.prior(other), start, needed) if afresh else lead.under(*kalman.prior(other))
            )
            if fit.log_evidence > needed:
                fits.append((other.log_weight + fit.log_evidence, other, fit))
        found: list[Hypothesis] = []
        for weight, candidate, fit in sorted(fits, key=lambda fit: -fit[0]):
            # Of a mode's second hypothesis only the weight is used.
            if any(candidate.mode == better.mode for better in found):
                found.append(replace(candidate, log_weight=weight))
            else:
                found.append(kalman.update(candidate, fit.pull, fit.damping, fit.log_evidence))
        return found, term.variance

    def second_stage(self, fitted: Fitted) -> Outlined:
        """The free-form outline, from the likeliest of the first stage's hypotheses."""
        belief = self.force.filter.select(fitted.hypotheses, self.belief)
        return self._finished(fitted.observation, belief, fitted.start)

    def blind(self) -> Outlined:
        """The outline that the forecast gives with no evidence."""
        belief = self.force.filter.select(self.forecast.candidates)
        return self._finished(Observation.blind(self.box), belief, self.contour)

    def _finished(self, observation: Observation, belief: Belief, start: PreviousContour) -> Outlined:
        force, mean = self.force, belief.hypotheses[0].mean
        field, pose = force.field(start, mean, self.box), force.filter.split(mean)[1]
        age = self.contour.aged(pose, self.box)
        return Outlined(observation, belief, field, *force.finish(field, observation, pose, age), age)
