"""What objects look like, as saved with a model, and the choice between the kinds of evidence."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..shapes.raster import parts
from .augmentation import choose_pixels, surroundings
from .examples import Example
from .exposure import Exposure, channel_mixing, mixed
from .features import grey
from .histogram import Histogram, correlation
from .learned import Learned, calibrated, train_network
from .network import logits

# Examples that appearance is learned from; more add time and little else.
MAX_EXAMPLES = 125
# Below this correlation pixels are independent given their class, and then no method beats the histogram.
MAX_INDEPENDENT_CORRELATION = 1.35
# Cross-entropy under which the histogram leaves nothing worth learning.
SOLVED_LOSS = 0.03
# The network has to leave at most this share of the histogram's cross-entropy to be worth its time.
MAX_LOSS_RATIO = 0.9
# A saved appearance is replaced when its cross-entropy on the seeds is this much above that in training.
MISFIT = 0.2
# An area of the object's colours that has this share of its size may be another, unpainted object.
LOOK_ALIKE = 0.3


@dataclass(frozen=True, eq=False)
class Appearance:
    """Normalisation, a histogram, and the network if it is used.

    `loss` is the cross-entropy to expect.
    """

    exposures: tuple[Exposure, ...]
    mixing: np.ndarray
    histogram: Histogram
    learned: Learned | None
    loss: float
    reason: str

    @property
    def kind(self) -> str:
        return "learned" if self.learned else "gaussian" if self.histogram.gaussian else "histogram"

    def exposure_of(self, examples: list[Example]) -> Exposure:
        """The exposure of a frame in which these objects are painted."""
        return Exposure.typical([_measured(example) for example in examples]).nearest(self.exposures)

    def best_kind(self, example: Example) -> tuple[float, int]:
        """The least cross-entropy on a normalised example, and the network's kind of object that gives it."""
        usable = example.inside | example.outside
        indices = choose_pixels(example.distance, usable, example.size, 600, np.random.default_rng(0))
        inside = example.inside.ravel()[indices]
        if self.learned is None:
            likelihood = self.histogram.read_example(example, usable)
            return calibrated(likelihood.logit.ravel()[indices], inside)[0], -1
        network = self.learned.network
        features = surroundings(example.pixels, self.histogram, example.distance, example.spacing).at(indices)
        return min(
            (calibrated(logits(network.for_kind(k), features)[0], inside)[0], k)
            for k in range(-1, network.kinds)
        )

    def kind_of(self, example: Example, exposure: Exposure) -> int:
        """The network's kind of object that a raw example is most like; -1 is any kind."""
        if self.learned is None or not self.learned.network.kinds:
            return -1
        return self.best_kind(normalised(example, exposure, self.mixing))[1]

    def revised(self, examples: list[Example]) -> "Appearance":
        """After the network has also learned from these raw examples."""
        examples = [e for e in examples if e.inside.any() and e.outside.any()]
        if self.learned is None or not examples:
            return self
        ready = [
            _with_scenery(normalised(e, x, self.mixing), e, x, self)
            for e, x in zip(examples, self._exposures_of(examples), strict=True)
        ]
        firsts = {e.track: e for e in reversed(ready)}
        kinds = {track: self.best_kind(e)[1] for track, e in firsts.items()}
        return replace(
            self, learned=self.learned.revised(ready, [kinds[e.track] for e in ready], self.histogram)
        )

    def _exposures_of(self, examples: list[Example]) -> list[Exposure]:
        frames = {
            t: self.exposure_of([e for e in examples if e.frame == t]) for t in {e.frame for e in examples}
        }
        return [frames[e.frame] for e in examples]

    def suits(self, examples: list[Example]) -> bool:
        """Whether this appearance tells these painted objects from their background."""
        if len(examples[0].pixels) != self.mixing.shape[1]:
            return False
        some = examples[:: len(examples) // 8 + 1]
        exposures = self._exposures_of(some)
        losses = [
            self.best_kind(normalised(e, x, self.mixing))[0] for e, x in zip(some, exposures, strict=True)
        ]
        return bool(np.median(losses) < self.loss + MISFIT)


def _measured(example: Example) -> Exposure:
    return Exposure.measure(example.pixels, example.inside, example.outside)


def _exposures(examples: list[Example]) -> tuple[list[Exposure], tuple[Exposure, ...]]:
    """The exposure of each example, which is its movie's unless its frame differs, and each movie's."""
    own = [_measured(example) for example in examples]

    def typical(movie: int, frame: int | None = None) -> Exposure:
        pairs = zip(own, examples, strict=True)
        return Exposure.typical([x for x, e in pairs if e.movie == movie and frame in (None, e.frame)])

    usual = {movie: typical(movie) for movie in sorted({example.movie for example in examples})}
    return [typical(e.movie, e.frame).nearest((usual[e.movie],)) for e in examples], tuple(usual.values())


def normalised(example: Example, exposure: Exposure, mixing: np.ndarray) -> Example:
    """The example with its own pixels normalised, and without its scenery."""
    return replace(example, pixels=mixed(exposure.normalise(example.pixels), mixing)[0], scenery=())


def _with_scenery(example: Example, raw: Example, exposure: Exposure, plain: Appearance) -> Example:
    """A normalised example with the scenery of `raw`. All that could be an unpainted object is in doubt."""
    scenery = []
    for pixels, painted in raw.scenery:
        pixels, present = mixed(exposure.normalise(pixels), plain.mixing)
        logit = plain.histogram.read_example(replace(example, pixels=pixels), present).logit
        numbered, sizes = parts(logit > 0)
        scenery.append((pixels, painted | ~present | (sizes > LOOK_ALIKE * example.inside.sum())[numbered]))
    return replace(example, scenery=tuple(scenery))


def _without_look_alikes(examples: list[Example]) -> list[Example]:
    """Takes unpainted objects out of the background: large, separate areas of the object's own colours."""
    histogram, out = Histogram.of(examples, gaussian=False), []
    for example in examples:
        logit = histogram.read_example(example).logit
        alike, inside = logit > 0, example.inside
        # Only where colour does tell the object from what touches it.
        rim = example.outside & (example.distance > -0.1 * example.size - 2)
        if rim.any() and inside.any() and alike[inside].mean() > 0.9 and alike[rim].mean() < 0.25:
            numbered, sizes = parts(alike & ~inside & (example.distance < -1.5))
            example = replace(example, known=example.known & (sizes < 0.05 * inside.sum())[numbered])
        out.append(example)
    return out


def learn_appearance(examples: list[Example], choice: str) -> Appearance:
    """The appearance of raw `examples`. `choice` is the `appearance` setting."""
    examples = [e for e in examples if e.inside.any() and e.outside.any()]
    if not examples:
        raise InputError(
            "The painted objects have no pixels with values, or no background round them. "
            "Paint the object on a frame that shows it and some of its surroundings."
        )
    raw, (exposures, usual) = examples, _exposures(examples)
    sides = [
        np.hstack(
            [
                x.normalise(e.pixels[:, getattr(e, side)][:, ::3])
                for x, e in zip(exposures, examples, strict=True)
            ]
        )
        for side in ("inside", "outside")
    ]
    mixing = channel_mixing(*sides)
    examples = _without_look_alikes(
        [normalised(e, x, mixing) for e, x in zip(examples, exposures, strict=True)]
    )
    histogram = Histogram.of(examples, choice == "gaussian")
    plain = Appearance(usual, mixing, histogram, None, 0.0, "it was asked for")
    loss = float(np.mean([plain.best_kind(e)[0] for e in examples[:: len(examples) // 8 + 1]]))
    plain = replace(plain, loss=loss)
    if choice in ("histogram", "gaussian"):
        return plain
    if choice == "auto" and (
        loss < SOLVED_LOSS
        or max(histogram.correlation, correlation(examples, grey)) < MAX_INDEPENDENT_CORRELATION
    ):
        return replace(plain, reason="the colours of single pixels say all that there is to say")
    examples = [_with_scenery(*three, plain) for three in zip(examples, raw, exposures, strict=True)]
    learned, loss, rival = train_network(examples, histogram)
    reason = f"the error on held-out pixels is {loss:.2f} when learned and {rival:.2f} with histograms"
    if choice == "auto" and loss > MAX_LOSS_RATIO * rival:
        return replace(plain, reason=reason)
    return replace(plain, learned=learned, loss=loss, reason=reason)
