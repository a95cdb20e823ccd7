"""What all objects of one run share: the movie, the model as it applies to that movie, and the evidence."""

import math
import threading
from collections.abc import Callable
from copy import deepcopy
from dataclasses import InitVar, dataclass, field, replace
from functools import lru_cache

import numpy as np

from ..data.movie import Movie
from ..data.patch import Patch
from ..data.seeds import Seeds
from ..evidence.appearance import MOST_EXAMPLES, Appearance, learn_appearance
from ..evidence.examples import Example
from ..evidence.exposure import Exposure
from ..evidence.likelihood import ObservationModel
from ..evidence.observation_models import ProbabilityModel, sensor_for
from ..model import Model
from ..priors.dynamics import fit_dynamics
from ..settings import SegmentSettings
from ..shapes.binning import Binning, Frame, bin_size, thickness_by_track
from ..shapes.raster import in_pixels
from ..shapes.tracks import without_specks
from .objects.filter import Filter

# Frame rates nearer to each other than this factor are the same.
SAME_RATE = 1.1
# Seeds that are thinner or thicker than the training shapes by this factor are binned in their own way.
UNLIKE = 2.0


@dataclass(eq=False)
class TrackingContext:
    """Only `read` touches the movie, so a worker process can have a copy of all the rest."""

    movie: InitVar[Movie]
    probability: InitVar[Movie | None]
    seeds: InitVar[Seeds]
    model: Model
    settings: SegmentSettings
    appearance: Appearance | None = None
    # The exposure by painted frame and the first outline in it, and the network's kind for each label.
    exposures: dict[tuple[int, int], Exposure] = field(default_factory=dict)
    kinds: dict[int, int] = field(default_factory=dict)
    # Copies of the sensors that the forward sweep made, for the backward one.
    sensors: dict[tuple[int, int, int], ObservationModel] = field(default_factory=dict)

    def __post_init__(self, movie: Movie, probability: Movie | None, seeds: Seeds) -> None:
        cached, lock = lru_cache(4)((movie if probability is None else probability).frame), threading.Lock()

        def read(t: int) -> np.ndarray:
            with lock:
                return cached(t)

        self.read: Callable[[int], np.ndarray] = read
        self.probable, self.pixel, self.interval_s = (
            probability is not None,
            movie.spacing[-1],
            movie.interval_s,
        )
        ours, theirs = movie.pixel_um, self.model.pixel_um
        zoom = theirs / (ours * self.pixel) if ours and theirs else 1.0
        expected = [zoom * one for one in self.model.thicknesses]
        painted = [(label, p) for patches in seeds.values() for label, p in patches.items() if not p.empty]
        found = thickness_by_track(painted) or expected
        alike = min(expected) / UNLIKE < min(found) and np.median(found) < UNLIKE * max(expected)
        self.binning = Binning(bin_size(expected if alike else found), movie.shape)
        self.shape, self.spacing = self.binning.shape, self.binning.spacing(in_pixels(movie.spacing))
        known = set(self.model.marks.tolist())
        self.news = {
            (t, label) for t, own in seeds.items() for label, p in own.items() if p.mark not in known
        }
        # Frames for each painted frame.
        self.stride = len(movie) // max(len(seeds), 1)
        # How much larger objects are in bins here than in pixels in training.
        self.zoom = zoom / self.binning.side

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "read"}

    def binned(self, seeds: Seeds) -> Seeds:
        return {t: {label: self.binning.patch(p) for label, p in own.items()} for t, own in seeds.items()}

    @property
    def subspace(self) -> bool:
        """Whether the first stage fits shape as well as pose."""
        return self.model.prior not in ("kde", "none")

    @property
    def classified(self) -> bool:
        """Whether the evidence comes from a classifier: the network, or another tool."""
        return self.probable or (self.appearance is not None and self.appearance.learned is not None)

    @property
    def paper(self) -> bool:
        return self.settings.inference == "paper"

    def frame(self, t: int) -> Frame:
        """The frame that evidence is read from."""
        return Frame(self.read(t), self.binning)

    def filter(self, direction: int) -> Filter:
        """The filter for time running forwards (1) or backwards (-1), at this movie's frame rate."""
        model, ours, theirs = self.model, self.interval_s, self.model.interval_s
        step = (
            ours / theirs if ours and theirs and abs(math.log(ours / theirs)) > math.log(SAME_RATE) else 1.0
        )
        space, dynamics = model.space, model.dynamics
        if step * direction != 1 or not self.subspace:
            paths = tuple(path.retimed(step * direction) for path in model.paths)
            if not self.subspace:
                space = replace(space, components=space.components[:0], variances=space.variances[:0])
                paths = tuple(replace(path, coefficients=path.coefficients[:, :0]) for path in paths)
            dynamics = fit_dynamics(model.prior, space, paths, model.settings, len(dynamics.models))[0]
        return Filter(dynamics, space, uncertain=not self.paper)

    def example(self, t: int, patch: Patch, painted: list[Patch], track: int = 0) -> Example:
        return Example.cut(self.frame(t), without_specks(patch), painted, self.spacing, track, 0, t)

    def choose_appearance(self, seeds: Seeds) -> None:
        """The model's appearance, revised by seeds that are news. If it does not suit them, their own."""
        if self.appearance is not None:  # the caller supplied it
            return
        self.appearance = self.model.appearance
        keys = [
            (t, label) for t, painted in seeds.items() for label, patch in painted.items() if not patch.empty
        ]
        if self.probable or not keys:
            return

        def examples(keys: list[tuple[int, int]], most: int) -> list[Example]:
            some = keys[:: len(keys) // most + 1]
            return [self.example(t, seeds[t][label], list(seeds[t].values()), label) for t, label in some]

        if self.appearance is None or not self.appearance.suits(examples(keys, 4)):
            self.appearance = learn_appearance(examples(keys, MOST_EXAMPLES), self.model.settings.appearance)
        elif len(seeds) > 1 and self.appearance.learned and (new := [k for k in keys if k in self.news]):
            # A sensor learns from its own seed anyway, which is all there is to do for a single frame.
            old = sorted(set(keys) - set(new))
            self.appearance = self.appearance.revised(examples(new, 12) + examples(old, 8))

    def sensor(self, t: int, label: int, patch: Patch, painted: list[Patch]) -> ObservationModel:
        """The sensor of `patch`, one of the objects `painted` in frame `t`."""
        if self.probable:
            return ProbabilityModel()
        assert self.appearance is not None
        if (t, label, patch.mark) in self.sensors:
            return self.sensors.pop((t, label, patch.mark))
        painted = painted or [patch]
        company = t, sum(other.mark for other in painted)
        if company not in self.exposures:
            some = [other for other in painted[:: len(painted) // 8 + 1] if not other.empty] or [patch]
            self.exposures[company] = self.appearance.exposure_of(
                [self.example(t, other, painted) for other in some]
            )
        seed = self.example(t, patch, painted)
        if label not in self.kinds:
            self.kinds[label] = self.appearance.kind_of(seed, self.exposures[company])
        sensor = sensor_for(
            self.appearance,
            self.exposures[company],
            seed,
            seed.size,
            self.spacing,
            self.kinds[label],
            self.stride,
        )
        self.sensors[t, label, patch.mark] = deepcopy(sensor)
        return sensor
