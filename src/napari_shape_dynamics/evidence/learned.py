"""Learned appearance: trains the network on painted examples."""

from dataclasses import dataclass

import numpy as np

from .augmentation import Augmented, augment
from .examples import Example
from .histogram import Histogram
from .network import Network, Samples, logits
from .optimiser import Optimiser

VIEWS, PIXELS_PER_VIEW = 500, 1000
STEPS, BATCH, RATE, DECAY = 1400, 1024, 1.5e-2, 0.15
# Further steps on a seed: the fewest and most, the sum of their rates, and the pixels in each from the
# seed and from the training.
SEED_STEPS, SEED_RATE, SEED_BATCH = (10, 20), 0.013, 160
# The same for a revision, which has to fit into the second or two that a correction may take.
REVISION_VIEWS, REVISION_STEPS, REVISION_RATE, REVISION_BATCH = 60, 200, 6e-3, 600
# Share of the training after which the held-out pixels are scored, and then join the others.
SCORED_AT = 0.7
# Tracks beyond this many share the code of "any kind".
MAX_KINDS = 12
# Training pixels kept with the model, to hold it steady while it adapts to a new movie.
REMEMBERED = 4000
# What is hidden matters less than the outline. A hidden pixel is taught to be the object by this chance,
# so that one which is missed does little harm.
HIDDEN_WEIGHT, HIDDEN_TARGET = 0.3, 0.3
# Factors on log-odds that calibration chooses from.
SCALES = np.geomspace(0.1, 2, 14, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Learned:
    """The trained network, pixels to remember, and the factor that makes its log-odds honest."""

    network: Network
    memory: Samples
    temper: float

    def adapted(self, seed: Example, histogram: Histogram, kind: int, frames: int) -> Network:
        """The network after more steps on a normalised painted object, which has to serve for `frames`."""
        rng, steps = np.random.default_rng(0), int(np.clip(2 * frames, *SEED_STEPS))
        own = samples_of(
            self.network, augment(seed, histogram, steps * SEED_BATCH // 2, rng, damage=False), kind
        )
        return self._continued(own, steps, SEED_BATCH, SEED_RATE / steps, rng)

    def revised(self, examples: list[Example], kinds: list[int], histogram: Histogram) -> "Learned":
        """After a short further training on normalised examples, some of which it has not seen."""
        rng, numbers = np.random.default_rng(0), np.arange(REVISION_VIEWS) % len(examples)
        views = [augment(examples[n], histogram, PIXELS_PER_VIEW, rng, damage=True) for n in numbers]
        own = Samples.joined(
            [samples_of(self.network, t, kinds[n]) for n, t in zip(numbers, views, strict=True)]
        )
        network = self._continued(own, REVISION_STEPS, REVISION_BATCH, REVISION_RATE, rng)
        memory = Samples.joined([self.memory, own[rng.integers(len(own), size=REMEMBERED)]])
        return Learned(network, memory, self.temper)

    def _continued(
        self, new: Samples, steps: int, batch: int, rate: float, rng: np.random.Generator
    ) -> Network:
        """A copy of the network, trained on `batch` new pixels and some remembered ones in each step."""
        optimiser = Optimiser(self.network.copy())
        sources = [
            (source, size) for source, size in ((new, batch), (self.memory, SEED_BATCH)) if len(source)
        ]
        for step in range(steps):
            mixed = Samples.joined([source[rng.integers(len(source), size=size)] for source, size in sources])
            optimiser.step(mixed, rate * min((step + 1) / 4, 1, 3 * (1 - step / steps)))
        return optimiser.network


def samples_of(network: Network, view: Augmented, kind: int | np.ndarray) -> Samples:
    targets = np.stack([np.where(view.hidden, HIDDEN_TARGET, view.inside), view.hidden], 1).astype(np.float32)
    weights = np.full_like(targets, HIDDEN_WEIGHT)
    weights[~view.hidden, 0] = 1
    return Samples(network.inputs(view.features, kind), targets, weights)


def calibrated(logit: np.ndarray, inside: np.ndarray) -> tuple[float, float]:
    """The least cross-entropy that scaling `logit` can give, and that scale."""
    if not len(logit):
        return float(np.log(2)), 1.0
    wrong = SCALES[:, None] * np.where(inside, -logit, logit)
    losses = (np.maximum(wrong, 0) + np.log(1 + np.exp(-np.abs(wrong).clip(max=30)))).mean(1)
    return float(losses.min()), float(SCALES[losses.argmin()])


def _held_out(example: Example, number: int, total: int, indices: np.ndarray) -> np.ndarray:
    """Which pixels test the others: a fifth of the examples, or of the tiles where examples are few."""
    if total >= 5:
        return np.full(len(indices), number % 5 == 2)
    y, x = np.unravel_index(indices, example.distance.shape)[-2:]
    tile = max(int(0.2 * example.size), 4)
    return (y // tile * 2 + x // tile) % 5 == 0


def train_network(examples: list[Example], histogram: Histogram) -> tuple[Learned, float, float]:
    """The learned appearance, and the cross-entropy on held-out pixels of it and of the histogram."""
    rng = np.random.default_rng(0)
    tracks = sorted({example.track for example in examples})[:MAX_KINDS]
    kinds = [tracks.index(e.track) if e.track in tracks and len(tracks) > 1 else -1 for e in examples]
    numbers = [n % len(examples) for n in range(VIEWS)]
    views = [augment(examples[n], histogram, PIXELS_PER_VIEW, rng, damage=True) for n in numbers]
    network = Network.untrained(np.hstack([t.features[:, ::32] for t in views]), max(kinds) + 1, rng)
    pieces, held = [], []
    for n, view in zip(numbers, views, strict=True):
        coded = np.where(rng.random(len(view.indices)) < 0.7, kinds[n], -1)
        pieces.append(samples_of(network, view, coded))
        held.append(_held_out(examples[n], n, len(examples), view.indices))
    samples, pool = Samples.joined(pieces), np.flatnonzero(~np.concatenate(held))
    optimiser, scored = Optimiser(network, DECAY), int(SCORED_AT * STEPS)

    def train(steps: range, rows: np.ndarray) -> None:
        for step, batch in zip(steps, rng.choice(rows, (len(steps), BATCH)), strict=True):
            optimiser.step(samples[batch], RATE * min((step + 1) / 50, 1 - step / STEPS))

    train(range(scored), pool if len(pool) else np.arange(len(samples)))
    learned, plain, truth = [], [], []
    for n, example in enumerate(examples):
        if len(examples) < 5 or n % 5 == 2:
            view = augment(example, histogram, 2000, rng, damage=False)
            test = _held_out(example, n, len(examples), view.indices)
            likelihood = histogram.read_example(example)
            learned.append(logits(network.for_kind(kinds[n]), view.features[:, test])[0])
            plain.append(likelihood.logit.ravel()[view.indices[test]])
            truth.append(view.inside[test])
    loss, temper = calibrated(np.concatenate(learned), np.concatenate(truth))
    train(range(scored, STEPS), np.arange(len(samples)))
    memory = samples[rng.choice(len(samples), REMEMBERED)]
    rival = calibrated(np.concatenate(plain), np.concatenate(truth))[0]
    return Learned(network, memory, min(temper, 1.0)), loss, rival
