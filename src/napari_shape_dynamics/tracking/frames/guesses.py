"""Where to start in a movie that has nothing painted, and may not look as the training movies did."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...data.patch import Patch, intersect
from ...evidence.appearance import Appearance, learn_appearance
from ...evidence.exposure import Exposure
from ...evidence.lighting import Lighting, PaintedFrame
from ...evidence.likelihood import LikelihoodMap
from ...shapes.binning import Frame, thickness
from ...shapes.raster import blur
from ..context import TrackingContext
from ..objects.matching import Match, matches
from .candidates import AREA, LOGIT
from .objectness import Objectness, by_appearance, by_detector, by_probability, is_clear

# The radius over which grey values are pooled, as a share of the object's size.
POOLING = 0.06
# Frames that are tried, training shapes that are drawn, and headings of each if objects turn.
PROBES, EXEMPLARS, HEADINGS = 6, 8, 8
# Factors by which a first object may lie beyond the training shapes in area, and in thickness.
AREA_SLACK, THICKNESS_SLACK = 1.8, 1.6
# Mean log-odds from which a candidate is a thing, and not the work of noise.
MIN_MEAN_LOGIT = 1.5
# The contrast from which a training shape is believed though the model's appearance denies it.
OVERRULES = 0.7


def first_sighting(context: TrackingContext, frames: range) -> tuple[TrackingContext, Objectness] | None:
    """A source that finds objects like the training ones in this movie, and the context to follow them in."""
    masks, spacing = _training_masks(context), context.spacing
    if context.probable:
        return context, by_probability(masks, spacing)
    for t in dict.fromkeys(np.linspace(frames[0], frames[-1], PROBES).round().astype(int).tolist()):
        frame = context.frame(t)
        for appearance, sources in _guesses(context, frame, masks):
            found, source = max(
                ((_plausible(one, frame, masks), one) for one in sources), key=lambda two: two[0][1]
            )
            if not found[0]:
                continue
            painted = PaintedFrame(frame, found[0], spacing)
            if source.learned or appearance is None:
                return context, source.lit_as(painted)
            # Once more, now that there are outlines to measure.
            examples = [context.example(t, patch, found[0]) for patch in found[0][:EXEMPLARS]]
            if context.appearance is None or appearance.histogram is not context.appearance.histogram:
                appearance = learn_appearance(examples, "histogram")
            source = by_appearance(
                appearance, appearance.exposure_of(examples), Lighting.of([painted]), frame, masks, spacing
            )
            exact = appearance.learned is not None or is_clear(appearance, masks[0], spacing)
            return context.with_appearance(appearance), replace(source.lit_as(painted), exact=exact)
    return None


def _guesses(
    context: TrackingContext, frame: Frame, masks: list[np.ndarray]
) -> Iterator[tuple[Appearance | None, list[Objectness]]]:
    """Sets of sources to try in turn, from the model's own to one that is made from the frame itself."""
    pixels, spacing = frame[tuple(slice(0, n) for n in context.shape)], context.spacing
    appearance, detector, plain = context.appearance, context.model.detector, Lighting.plain(len(pixels))
    if appearance is not None and appearance.mixing.shape[1] != len(pixels):
        appearance = detector = None
    if appearance is not None and is_clear(appearance, masks[0], spacing):
        # The small network needs an outline to go by, and here it has nothing to add.
        appearance = replace(appearance, learned=None)
    if detector is not None:
        yield appearance, [by_detector(detector, masks, spacing)]
    if appearance is not None:
        exposures = exposures_for(pixels, appearance)
        yield appearance, [by_appearance(appearance, x, plain, frame, masks, spacing) for x in exposures]
    if match := striking(pixels, masks, context.model.space.grid.size * context.zoom, spacing):
        hint = [context.example(frame.number, match.patch, [match.patch])]
        made = [learn_appearance(hint, "histogram")] if appearance is None or match.score > OVERRULES else []
        for one in [appearance, *made] if appearance else made:
            yield one, [by_appearance(one, one.exposure_of(hint), plain, frame, masks, spacing)]


def _plausible(source: Objectness, frame: Frame, masks: list[np.ndarray]) -> tuple[list[Patch], float]:
    """The firm candidates of about the training shapes' size and thickness, and the sum of their log-odds."""
    found = source.candidates(frame, tuple(slice(0, n) for n in frame.binning.shape), 1.0, {})
    area, logit = found.sums[found.likeliest][:, [AREA, LOGIT]].T
    sized = (area > source.sizes.smallest / AREA_SLACK) & (area < source.sizes.largest * AREA_SLACK)
    firm = sized & (logit > MIN_MEAN_LOGIT * area)
    patches = [Patch.around(values > 0, box) for box, values in found.windows(found.likeliest[firm].tolist())]
    least = min(thickness(Patch.around(mask)) for mask in masks) / THICKNESS_SLACK
    thick = [thickness(patch) > least for patch in patches]
    return [patch for patch, kept in zip(patches, thick, strict=True) if kept], float(
        logit[firm][thick].sum()
    )


def _training_masks(context: TrackingContext) -> list[np.ndarray]:
    """The most typical training shape and those that differ most from it and one another, in bins."""
    space, paths, room = context.model.space, context.model.paths, (1 << 20,) * len(context.shape)
    coefficients, poses = (
        np.concatenate([getattr(p, name) for p in paths]) for name in ("coefficients", "poses")
    )
    points = np.hstack([coefficients, space.radius * poses[:, -1:]])
    chosen = [int(np.argmin(((points - points.mean(0)) ** 2).sum(1)))]
    while len(chosen) < min(EXEMPLARS, len(points)):
        chosen.append(int(np.argmax(((points[:, None] - points[chosen]) ** 2).sum(2).min(1))))
    masks = []
    for number in dict.fromkeys(chosen):
        for angle in np.arange(HEADINGS if space.rotates else 1) * 2 * np.pi / HEADINGS:
            pose = np.array([*(context.spacing * room // 2), angle, poses[number, -1] + np.log(context.zoom)])
            masks.append(space.draw(coefficients[number], pose, room, tuple(context.spacing)).mask)
    return [mask for mask in masks if mask.size] or [np.ones((1,) * len(room), bool)]


def exposures_for(pixels: np.ndarray, appearance: Appearance) -> list[Exposure]:
    """That of training, and those under which a gain or an offset makes most of a frame background."""
    usual, histogram = appearance.exposures[len(appearance.exposures) // 2], appearance.histogram
    values = pixels.reshape(len(pixels), -1)
    values = values[:, np.isfinite(values).all(0)]
    if len(appearance.mixing) != len(pixels) or not values.size:
        return [usual]
    counts = histogram.counts[0]
    shares = [np.moveaxis(counts, c, 0).reshape(len(counts), -1).sum(1).cumsum() for c in range(counts.ndim)]
    middle = (np.array([np.searchsorted(share, share[-1] / 2) for share in shares]) + 0.5) / len(counts)
    then = usual.centre + usual.spread * (
        appearance.mixing @ (histogram.low + middle * (histogram.high - histogram.low))
    )
    now = np.median(values, axis=1)
    options = [usual, Exposure(usual.centre + now - then, usual.spread).nearest((usual,))]
    if (now * then > 0).all():
        options.append(Exposure(usual.centre * now / then, usual.spread * now / then).nearest(tuple(options)))
    return list(dict.fromkeys(options))


def striking(pixels: np.ndarray, masks: list[np.ndarray], size: float, spacing: np.ndarray) -> Match | None:
    """The bright or dark patch that is most like one of `masks`, if one stands out."""
    everywhere = np.ones(pixels.shape[1:], bool)
    grey = np.nan_to_num(Exposure.measure(pixels, everywhere, everywhere).normalise(pixels)).mean(0)
    radius = max(POOLING * size, 1.0)
    smooth = blur(grey, radius, spacing)
    share = min(0.25 * float(masks[0].sum()) / grey.size, 0.25)
    dark, ground, bright = np.quantile(smooth, (share, 0.5, 1 - share)).tolist()
    # From the smooth picture, so that texture counts as noise as well as grain does.
    variance = 4 * np.pi * (1.5 * radius * float(np.median(np.abs(smooth - ground)))) ** 2
    found = []
    for side in smooth < (dark + ground) / 2, smooth > (bright + ground) / 2:
        if side.any():
            contrast = float(np.median(smooth[side])) - ground
            signal = (grey - ground) / contrast
            reading = LikelihoodMap(signal, variance / contrast**2, signal - 0.5, np.ones_like(grey))
            found += matches(reading, masks)[:1]
    if not found:
        return None
    best = max(found, key=lambda match: match.score)
    box = intersect(best.patch.box, tuple(slice(0, n) for n in grey.shape))
    return Match(best.score, Patch(box, best.patch.within(box)))
