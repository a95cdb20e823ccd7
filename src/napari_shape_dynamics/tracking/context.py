"""What all objects of one run share: the movie, the model as it applies to that movie, and the evidence."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..data.movie import Movie
from ..data.patch import Patch
from ..data.seeds import Seeds
from ..evidence.appearance import MAX_EXAMPLES, Appearance, learn_appearance
from ..evidence.appearance_source import AppearanceSource
from ..evidence.examples import Example
from ..evidence.flow import FlowSource, needs_flow
from ..evidence.observation_models import ProbabilityModel
from ..evidence.pretrained.source import NetworkSource
from ..evidence.sources import EvidenceSource
from ..model import Model
from ..settings import SegmentSettings
from ..shapes.binning import Binning, Frame, bin_size, thickness_by_track
from ..shapes.raster import in_pixels
from ..shapes.tracks import without_specks
from .objects.filter import Filter
from .objects.inference import Inference

# Seeds that are thinner or thicker than the training shapes by this factor are binned in their own way.
MAX_THICKNESS_RATIO = 2.0
# Frames that are kept after reading: the present one, the last, and those that objects set off from.
CACHED_FRAMES = 4


@dataclass(frozen=True, eq=False)
class TrackingContext:
    """Made by `of`. Any number of threads may share one.

    Attributes
    ----------
    read : callable
        The (C, ...) pixels of a frame of the movie, or of another tool's probabilities if `probable`.
    binning, spacing
        Tracking works on bins, whose size along each axis is `spacing`, in bin widths.
    pixel : float
        The width of one of the movie's pixels, in its units.
    zoom : float
        How much larger objects are in bins here than in pixels in training.
    stride : int
        The movie's frames for each painted frame.
    network : NetworkSource
        The pretrained network, which is the last of `sources` where it pays.
    sources : tuple of EvidenceSource
        In the order in which they read a window. Empty while there is no appearance.
    """

    model: Model
    settings: SegmentSettings
    read: Callable[[int], np.ndarray]
    probable: bool
    binning: Binning
    spacing: np.ndarray
    pixel: float
    interval_s: float | None
    zoom: float
    stride: int
    inference: Inference
    network: NetworkSource
    appearance: Appearance | None = None
    sources: tuple[EvidenceSource, ...] = ()

    @classmethod
    def of(
        cls, movie: Movie, probability: Movie | None, seeds: Seeds, model: Model, settings: SegmentSettings,
        appearance: Appearance | None = None,
    ) -> "TrackingContext":  # fmt: skip
        """The context of a run from `seeds`, in pixels. Without an `appearance`, it chooses one for them."""
        pixel = movie.spacing[-1]
        zoom = model.pixel_um / (movie.pixel_um * pixel) if movie.pixel_um and model.pixel_um else 1.0
        binning = Binning(_bin_side(model, zoom, seeds), movie.shape)
        spacing, probable = binning.spacing(in_pixels(movie.spacing)), probability is not None
        read = _shared_reader(movie if probability is None else probability)
        network = NetworkSource(settings, seeds, read)
        context = cls(
            model, settings, read, probable, binning,
            spacing, pixel, movie.interval_s, zoom / binning.side, len(movie) // max(len(seeds), 1),
            Inference.of(model, settings, spacing, movie.interval_s, probable), network,
        )  # fmt: skip
        return context.with_appearance(appearance or context._appearance_for(seeds))

    def with_appearance(self, appearance: Appearance | None) -> "TrackingContext":
        """The context in which objects look like this, with its sources of evidence."""
        classified = self.probable or (appearance is not None and appearance.learned is not None)
        inference = Inference.of(self.model, self.settings, self.spacing, self.interval_s, classified)
        sources: list[EvidenceSource] = []
        if self.probable:
            sources.append(ProbabilityModel())
        elif appearance is not None:
            sources.append(looks := AppearanceSource(appearance, self.spacing, self.stride))
            if inference.motion and needs_flow(appearance):
                sources.append(FlowSource(looks.texture, appearance.loss))
            if inference.motion and self.network.pays(appearance, len(self.spacing)):
                sources.append(self.network)
        return replace(self, inference=inference, appearance=appearance, sources=tuple(sources))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a frame in bins."""
        return self.binning.shape

    def binned(self, seeds: Seeds) -> Seeds:
        return {t: {label: self.binning.patch(p) for label, p in own.items()} for t, own in seeds.items()}

    def frame(self, t: int) -> Frame:
        """The frame that evidence is read from."""
        return Frame(self.read(t), self.binning, t)

    def filter(self, direction: int) -> Filter:
        """The filter for time running forwards (1) or backwards (-1), at this movie's frame rate."""
        return self.inference.forwards if direction > 0 else self.inference.backwards

    def example(self, t: int, patch: Patch, painted: list[Patch], track: int = 0) -> Example:
        """The pixels round `patch`, one of the objects `painted` in frame `t`. All are in bins."""
        return Example.cut(self.frame(t), without_specks(patch), painted, self.spacing, track, 0, t)

    def _appearance_for(self, seeds: Seeds) -> Appearance | None:
        """The model's appearance, revised by seeds that it has not seen. If it does not suit them, their
        own."""
        appearance = self.model.appearance
        keys = [(t, label) for t, own in seeds.items() for label, patch in own.items() if not patch.empty]
        if self.probable or not keys:
            return appearance
        binned = lru_cache(None)(lambda t: self.binned({t: seeds[t]})[t])

        def examples(keys: list[tuple[int, int]], most: int) -> list[Example]:
            some = keys[:: len(keys) // most + 1]
            return [self.example(t, binned(t)[label], list(binned(t).values()), label) for t, label in some]

        if appearance is None or not appearance.suits(examples(keys, 4)):
            return learn_appearance(examples(keys, MAX_EXAMPLES), self.model.settings.appearance)
        # Each object's network learns from its own seed anyway, which is all there is to do for one frame.
        if len(seeds) > 1 and appearance.learned:
            known = set(self.model.marks.tolist())
            if new := [(t, label) for t, label in keys if seeds[t][label].mark not in known]:
                return appearance.revised(examples(new, 12) + examples(sorted(set(keys) - set(new)), 8))
        return appearance


def _bin_side(model: Model, zoom: float, seeds: Seeds) -> int:
    """The side of a bin for the training shapes, enlarged by `zoom`, or for `seeds` if they are unlike
    those."""
    expected = [zoom * one for one in model.thicknesses]
    painted = [(label, p) for patches in seeds.values() for label, p in patches.items() if not p.empty]
    found = thickness_by_track(painted) or expected
    too_thin = min(found) <= min(expected) / MAX_THICKNESS_RATIO
    return bin_size(
        found if too_thin or np.median(found) >= MAX_THICKNESS_RATIO * max(expected) else expected
    )


def _shared_reader(movie: Movie) -> Callable[[int], np.ndarray]:
    """`movie.frame` for several threads: files are read by one at a time, and each frame once."""
    cached, lock = lru_cache(CACHED_FRAMES)(movie.frame), threading.Lock()

    def read(t: int) -> np.ndarray:
        with lock:
            return cached(t)

    return read
