"""Follows one object in one direction of time: predict, fit, finish, and later smooth."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..evidence.examples import margin_of, size_of
from ..evidence.motion import carried
from ..evidence.reading import Reading, Sensor
from ..outline import Status
from ..patch import Box, Patch, bounds, extent, intersect, reframe, relative
from ..shapes.distance import signed_distance
from ..shapes.grid import mapped
from ..shapes.raster import grow, parts, sigmoid
from .bending import bend
from .confidence import judge
from .draft import Draft
from .filter import BEHIND, Belief, Filter, Hypothesis
from .freeform import Flow, attached, finish, flow_logit
from .memory import Memory
from .occlusion import find_occluder
from .recovery import Recovery
from .scene import Scene
from .subspace import DataTerm

# An object is predicted, not seen, when less than this share of it is visible,
LEAST_VISIBLE = 0.3
# and is gone from where it was expected when less than this share of its area is found.
LEAST_FOUND = 0.25
# An object that is not seen is searched for in one frame of this many.
SEARCH_EVERY = 3
# Least slack in pixels, and the slack of "no prior" as a share of the object's size.
LEAST_SLACK, LOOSE = 1.0, 0.1
SLACK_FACTOR = 1.5
# Rounds of the kernel-density step.
DENSITY_ROUNDS = 2
# A division leaves two parts of at least this share each, with the area kept, for this many frames.
DAUGHTER, DIVISION_FRAMES = 0.3, 2

Rival = tuple[Box, np.ndarray]


@dataclass(frozen=True, eq=False)
class Step:
    """One frame as the forward pass left it. `reading` is None where smoothing has nothing to add."""

    belief: Belief
    memory: Memory
    draft: Draft
    before: Memory | None = None
    reading: Reading | None = None
    flow: Flow | None = None
    shown: float = 1.0


class Follower:
    """Call `expect` and then `observe` for each frame, or `paint`; `settle` gives the smoothed drafts."""

    def __init__(self, scene: Scene, kalman: Filter) -> None:
        self.scene, self.filter, self.space, self.spacing = scene, kalman, kalman.space, scene.spacing
        self.keep = 1.0 if not scene.subspace else 0.0 if scene.paper else scene.model.keep
        self.steps: list[Step] = []
        self.last: Step | None = None

    def paint(self, t: int, patch: Patch, painted: list[Patch], status: Status = "painted") -> Rival:
        """Starts afresh from a painted outline. Painted neighbours in time tell how it is moving."""
        scene, last = self.scene, self.last
        near = None if last is None else last.memory.pose
        shown, pose = scene.model.space.locate(patch, self.spacing, scene.movie.shape, near)
        coefficients = shown[: self.filter.count]
        if last is not None and last.draft.status == "painted" and not self.gap:
            belief = self.filter.given(last.belief, np.concatenate([coefficients, pose]))
        else:
            belief = self.filter.start(coefficients, pose)
        self.size, self.area = size_of(patch.mask, self.spacing), float(np.count_nonzero(patch.mask))
        self.reach = max(margin_of(self.size), self.space.grid.reach(pose))
        box = grow(patch.box, margin_of(self.size), self.spacing, scene.movie.shape)
        memory = Memory(box, signed_distance(patch.within(box), self.spacing, self.reach), coefficients, pose)
        self.seed, self.sensor = (t, patch, painted), None
        self.seen, self.recovery = (t, patch, pose), None
        self.age = self.gap = self.split = 0
        self.occluded, self.texture, self.tight = False, None, patch.box
        self.slack = max(SLACK_FACTOR * scene.model.slack * math.exp(pose[-1]), LEAST_SLACK)
        weights = belief.weights if scene.subspace else self._free(memory.distance, box, pose)[1]
        self._record(Step(belief, memory, Draft.of(patch, status, 1.0, weights, shown, pose)))
        return box, memory.distance

    def _record(self, step: Step) -> None:
        self.steps.append(step)
        self.last = step

    def _sensor(self) -> Sensor:
        """Made on first use, since a frame between two painted ones needs none."""
        if self.sensor is None:
            t, patch, painted = self.seed
            self.sensor = self.scene.sensor(t, patch, painted)
            memory = self.last.memory
            self.texture = (
                memory.box,
                self.sensor.read(self.scene.frame(t), memory.box, memory.distance).texture,
            )
            sizes = parts(patch.mask)[1]
            self.whole = np.count_nonzero(sizes > 0.1 * sizes.sum()) == 1
        return self.sensor

    def _distance(self, field: np.ndarray) -> np.ndarray:
        return signed_distance(field, self.spacing, self.reach)

    def _expected(self, memory: Memory, mean: np.ndarray, box: Box) -> np.ndarray:
        return memory.field(self.space, self.keep, *self.filter.split(mean), box, self.spacing)

    def expect(self, frame: np.ndarray, taken: list[Patch]) -> Rival | None:
        """Predicts the next frame. Returns the window and the expected distance map, unless it is nowhere."""
        scene, sensor = self.scene, self._sensor()
        self.age += 1
        self.candidates, self.jump = self.filter.predict(self.last.belief), None
        if self.gap % SEARCH_EVERY == 1 and not scene.paper:
            self._search(frame, sensor, taken)
        mean, memory = self.candidates[0].mean if self.jump is None else self.jump, self.last.memory
        pose, ndim = self.filter.split(mean)[1], len(self.spacing)
        spread = math.sqrt(self.filter.prior(self.candidates[0])[1].diagonal()[-ndim - 2 : -2].max())
        around = mapped(relative(self.tight, memory.box), memory.motion(pose, self.spacing), self.spacing)
        self.box = grow(
            around, margin_of(self.size) + min(spread, 0.3 * self.size), self.spacing, scene.movie.shape
        )
        self.expected = None
        if (
            min(extent(self.box)[-2:]) > 2
            and min(extent(self.box))
            and (self.gap <= scene.settings.max_gap or self.jump is not None)
        ):
            field = self._expected(memory, mean, self.box)
            if (field > 0).any():
                self.expected = self._distance(field)
        return None if self.expected is None else (self.box, self.expected)

    def _search(self, frame: np.ndarray, sensor: Sensor, taken: list[Patch]) -> None:
        """If the object is found far from where it is expected, lets the hypotheses jump there."""
        t, patch, pose = self.seen
        self.recovery = self.recovery or Recovery(self.scene, sensor, patch, t, self.size)
        ndim, best = len(self.spacing), self.candidates[0]
        expected = self.filter.split(best.mean)[1][:ndim]
        places = [pose[:ndim] + s for s in self.recovery.candidates(frame, 0 if self.outside else self.gap)]
        free = [p for p in places if not any(_holds(other, p / self.spacing) for other in taken)]
        if free:
            move = min(free, key=lambda place: float(np.linalg.norm(place - expected))) - expected
            if self.gap > self.scene.settings.max_gap or self.outside:
                coefficients = self.last.memory.coefficients
                restart = self.filter.start(coefficients, np.concatenate([expected + move, pose[ndim:]]))
                box = grow(patch.box, margin_of(self.size), self.spacing, self.scene.movie.shape)
                memory = Memory(box, self._distance(patch.within(box)), coefficients, pose)
                self.last, self.tight = replace(self.last, memory=memory), patch.box
                self.candidates, move = restart.hypotheses, 0 * move
            self.candidates = [
                self.filter.loosened(h, 0.2 * self.size + 0.3 * np.abs(move)) for h in self.candidates
            ]
            self.jump = self.candidates[0].mean.copy()
            self.filter.split(self.jump)[1][:ndim] += move

    @property
    def outside(self) -> bool:
        return self.last.draft.status == "absent"

    def skip(self, status: Status | None = None) -> None:
        """Passes a frame in which the object has no outline."""
        last, belief = self.last, self.filter.select(self.candidates)
        coefficients, pose = self.filter.split(belief.hypotheses[0].mean)
        beyond = _at_edge(self.tight, self.scene.movie.shape) and last.draft.status != "lost"
        status = status or ("absent" if beyond or self.outside else "lost")
        self.gap += 1
        nothing, draft = Patch.nothing(len(self.spacing)), last.draft
        confidence = {"painted": 1.0, "absent": 0.5}.get(status, 0.0)
        self._record(
            Step(
                belief,
                last.memory,
                Draft.of(nothing, status, confidence, draft.weights, draft.coefficients, pose),
            )
        )

    def observe(self, t: int, frame: np.ndarray, rivals: list[Rival]) -> None:
        """Outlines the object in the frame that `expect` predicted. `rivals` are the other objects there."""
        scene, box, expected, before = self.scene, self.box, self.expected, self.last.memory
        if expected is None:
            return self.skip()
        sensor = self._sensor()
        reading = _unclaimed(sensor.read(frame, box, expected), box, expected, rivals)
        flow = self._flow(reading, before)
        self.texture = box, reading.texture
        belief, reading = self._fit(reading, flow)
        mean = belief.hypotheses[0].mean
        coefficients, pose = self.filter.split(mean)
        field = self._expected(before, mean, box)
        aged = before.aged(pose, box, self.spacing)
        logit, weights = self._finish(field, reading, flow, pose, aged)
        inside = field > 0
        area = np.count_nonzero(inside)
        if np.count_nonzero(logit > 0) < LEAST_FOUND * area and not _at_edge(bounds(inside), extent(box)):
            nothing = np.zeros_like(field)
            belief, reading, flow = (
                self.filter.select(self.candidates),
                Reading(nothing, 1.0, nothing, nothing),
                None,
            )
            coefficients, pose = self.filter.split(belief.hypotheses[0].mean)
            logit, weights = self._finish(
                self._expected(before, belief.hypotheses[0].mean, box), reading, None, pose
            )
        mask, hidden = logit > 0, reading.visible == 0
        area = np.count_nonzero(mask)
        shown = np.count_nonzero(mask & ~hidden) / max(area, 1)
        if not area or (shown < LEAST_VISIBLE and self.gap >= scene.settings.max_gap):
            return self.skip()
        logit, flag = self._undivided(logit, shown)
        age = hidden * aged if hidden.any() else None
        memory = Memory(
            box, self._distance(logit), coefficients, pose, None if age is None else age.astype(np.float32)
        )
        patch = Patch.around(logit > 0, box)
        self.tight, self.gap = patch.box, self.gap + 1 if shown < LEAST_VISIBLE else 0
        if not self.gap:
            self.recovery = None
        if shown > 0.9:
            self.seen = t, patch, pose
            self.area += 0.2 * (area - self.area)
            if not _at_edge(patch.box, scene.movie.shape):
                self.size = size_of(patch.mask, self.spacing)
                self.reach = max(margin_of(self.size), self.space.grid.reach(pose))
            sensor.learn(memory.distance, ~hidden)
        status: Status = "predicted" if self.gap else "seen"
        draft = Draft(
            box,
            logit,
            hidden,
            status,
            0.0,
            belief.weights if weights is None else weights,
            self.last.draft.coefficients,
            pose,
            0.0,
            self.age,
            flag,
        )
        smooths = scene.subspace and not scene.paper
        self._record(
            Step(
                belief,
                memory,
                self._judged(draft, memory, reading),
                before,
                reading if smooths else None,
                flow,
                shown,
            )
        )

    def _judged(self, draft: Draft, memory: Memory, reading: Reading) -> Draft:
        space, mask = self.scene.model.space, draft.logit > 0
        staleness = 0.0 if memory.age is None or not mask.any() else float(memory.age[mask].mean())
        confidence, reliance = judge(draft.logit, reading, draft.hidden, staleness)
        aligned = space.grid.soften(
            space.grid.align(memory.distance, memory.box, draft.pose, self.spacing), draft.pose
        )
        return replace(
            draft, confidence=confidence, reliance=reliance, coefficients=space.project(aligned.ravel())
        )

    def _flow(self, reading: Reading, before: Memory) -> Flow | None:
        box, texture = self.texture
        if reading.texture is None or texture is None or self.scene.paper or box != before.box:
            return None
        earlier = reading.texture.copy()
        shared = intersect(box, self.box)
        earlier[relative(shared, self.box)] = texture[relative(shared, box)]
        distance, trust = carried(
            reading.texture, earlier, reframe(before.distance, box, self.box, -self.reach)
        )
        return Flow(distance, trust * reading.visible)

    def _fit(self, reading: Reading, flow: Flow | None) -> tuple[Belief, Reading]:
        """The first stage. "Hidden by an occluder" competes with "visible", and may blank part of the reading."""
        before, signal = self.last.memory, reading.signal
        if flow is not None:
            signal = sigmoid(reading.logit + flow_logit(flow))
        template = before.template(self.space, self.keep, self.spacing)

        def fitted(visible: np.ndarray) -> tuple[list[Hypothesis], float]:
            scale = math.exp(before.pose[-1])
            term = DataTerm(
                self.space, template, signal, visible, reading.variance, self.box, self.spacing, scale
            )
            start = None if self.jump is None else self.jump[self.filter.measured]
            found, best = [], -math.inf
            for candidate in self.candidates:
                fit = term.fit(*self.filter.prior(candidate), start, best - BEHIND - candidate.log_weight)
                if candidate.log_weight + fit.log_evidence > best - BEHIND:
                    found.append(self.filter.update(candidate, fit.pull, fit.damping, fit.log_evidence))
                    best = max(best, found[-1].log_weight)
            return found, term.variance

        found, variance = fitted(reading.visible)
        occluder = None
        if self.scene.settings.occlusion:
            inside = (0.5 + 0.5 * self.expected).clip(0, 1)
            occluder = find_occluder(signal, reading.visible, inside, reading.variance, self.occluded)
        self.occluded = False
        if occluder is not None:
            visible = reading.visible * ~occluder.region
            behind = fitted(visible)[0]
            covered = occluder.level * float(((1 - 2 * signal) * (reading.visible - visible)).sum())
            gain = max(h.log_weight for h in behind) - max(h.log_weight for h in found)
            if 2 * variance * gain - covered > HIDDEN_PRICE * occluder.price:
                found, self.occluded = behind, True
                reading = replace(reading, visible=visible, logit=reading.logit * visible)
        return self.filter.select(found, self.last.belief), reading

    def _finish(
        self, field: np.ndarray, reading: Reading, flow: Flow | None, pose: np.ndarray, age: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The second stage: the object's log-odds, and the mode weights if the shape force gives them."""
        expected, prior = self._distance(field), self.scene.model.prior
        if self.scene.subspace and self.scene.paper:
            return 2 * expected, None
        if prior != "kde":
            slack = LOOSE * self.size if prior == "none" else self.slack
            if BEND:
                signal = reading.signal if flow is None else sigmoid(reading.logit + flow_logit(flow))
                expected = bend(expected, signal, reading.visible, reading.variance, self.size, BEND * slack)
            stale = age**STALE
            logit = finish(expected, slack * stale, reading, flow, self.spacing)
            return attached(logit, expected + 2 * slack * (stale - 1)), None
        logit = expected
        for _ in range(DENSITY_ROUNDS):
            target, weights = self._free(logit, self.box, pose)
            logit = attached(finish(target, self.slack, reading, flow, self.spacing, yields=False), target)
        return logit, weights

    def _free(self, logit: np.ndarray, box: Box, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance map that the kernel density pulls a shape to, and its weights by mode."""
        model = self.scene.model
        if model.density is None or not (logit > 0).any():
            return logit, np.full(len(model.modes), 1 / len(model.modes))
        pull = model.density.pull((0.5 + 0.5 * logit).clip(0, 1), box, self.spacing, model.space, pose)
        return self._distance(pull.target - 0.5), np.bincount(
            model.density.modes, pull.weights, len(model.modes)
        )

    def _undivided(self, logit: np.ndarray, shown: float) -> tuple[np.ndarray, str]:
        """Follows the larger daughter once the object has plainly divided."""
        mask = logit > 0
        if not self.whole or shown < 0.95 or np.count_nonzero(mask) < 0.8 * self.area:
            self.split = 0
            return logit, ""
        numbered, sizes = parts(mask)
        self.split = self.split + 1 if np.count_nonzero(sizes > DAUGHTER * sizes.sum()) > 1 else 0
        if self.split < DIVISION_FRAMES:
            return logit, ""
        self.split, self.area = 0, float(sizes.max())
        return np.where(mask & (numbered != sizes.argmax()), -logit, logit), "divides"

    def unsettled(self, frames: int) -> bool:
        """Whether much of the object was hidden in the last `frames` frames, so that later ones will help."""
        return any(step.reading is not None and step.shown < 0.8 for step in self.steps[-frames - 1 :])

    def settle(self, count: int) -> list[Draft]:
        """The oldest `count` frames, smoothed with all that has been seen since."""
        steps, self.steps = self.steps, self.steps[count:]
        smoothed = self.filter.smooth([step.belief for step in steps])
        later, out = steps[count].memory if count < len(steps) and steps[count].draft.present else None, []
        for step, (mean, weights) in zip(steps[:count][::-1], smoothed[:count][::-1], strict=True):
            draft, memory = step.draft, step.memory
            if step.reading is not None and step.before is not None:
                draft, memory = self._smoothed(step, mean, later)
            out.append(replace(draft, weights=weights) if self.scene.subspace else draft)
            later = memory if draft.present else None
        return out[::-1]

    def _smoothed(self, step: Step, mean: np.ndarray, later: Memory | None) -> tuple[Draft, Memory]:
        """Finishes a frame again, from the smoothed state and the detail of the frames on both sides."""
        box, (coefficients, pose) = step.draft.box, self.filter.split(mean)
        field, age = self._expected(step.before, mean, box), step.before.aged(pose, box, self.spacing)
        later_age = age if later is None else later.aged(pose, box, self.spacing)
        if later is not None and (later.age is not None or step.before.age is not None):
            field = self._distance(field)
            field += (self._distance(self._expected(later, mean, box)) - field) * (age / (age + later_age))
        elif later is not None:
            field += (self._expected(later, mean, box) - field) * (age / (age + later_age))
        logit = self._finish(field, step.reading, step.flow, pose, np.minimum(age, later_age))[0]
        if step.draft.flag or not (logit > 0).any():
            return step.draft, step.memory
        ages = None if step.memory.age is None else (step.draft.hidden * later_age).astype(np.float32)
        memory = Memory(box, self._distance(logit), coefficients, pose, ages)
        nearest = memory if ages is None else replace(memory, age=np.minimum(ages, step.memory.age))
        return self._judged(replace(step.draft, logit=logit, pose=pose), nearest, step.reading), memory


HIDDEN_PRICE = 0.3
BEND, STALE = 1.0, 0.75


def _unclaimed(reading: Reading, box: Box, expected: np.ndarray, rivals: list[Rival]) -> Reading:
    """`reading` less what looks like the object only because another object is there."""
    if not rivals:
        return reading
    claimed = np.zeros(extent(box), bool)
    for other, distance in rivals:
        shared = intersect(box, other)
        here = relative(shared, box)
        claimed[here] |= distance[relative(shared, other)] > np.minimum(expected[here], 0).clip(-1)
    claimed &= reading.logit > 0
    return replace(reading, visible=reading.visible * ~claimed, logit=reading.logit * ~claimed)


def _at_edge(box: Box, shape: tuple[int, ...]) -> bool:
    return any(s.start <= 0 or s.stop >= n for s, n in zip(box[-2:], shape[-2:], strict=True))


def _holds(patch: Patch, index: np.ndarray) -> bool:
    return bool(patch.within(tuple(slice(round(i), round(i) + 1) for i in index)).any())
