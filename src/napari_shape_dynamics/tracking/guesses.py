"""Where to start in a movie that has nothing painted, and may not look as the training movies did."""

import numpy as np

from ..data.patch import Patch, intersect
from ..evidence.appearance import Appearance
from ..evidence.exposure import Exposure
from ..evidence.likelihood import LikelihoodMap
from ..shapes.raster import blur
from .objects.matching import Match, matches

# The radius over which grey values are pooled, as a share of the object's size.
POOLING = 0.06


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
