"""Timing, accuracy, and the peer that speed is compared with."""

import math
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil
from scipy import ndimage
from skimage.segmentation import morphological_chan_vese

# A call is repeated, at most three times, until this many seconds are spent. The quickest counts.
PATIENCE = 3.0


@dataclass(frozen=True)
class Row:
    what: str
    value: float
    unit: str
    detail: str = ""
    least: float = -math.inf
    most: float = math.inf

    @property
    def missed(self):
        return not self.least <= self.value <= self.most

    @property
    def target(self):
        bounds = [f"{sign} {at:g}" for sign, at in (("≥", self.least), ("≤", self.most)) if math.isfinite(at)]
        return " ".join(bounds + ["**missed**"] * self.missed)


def ratio(what, first, second, **target):
    return Row(what, first / second, "×", f"{first:.2f} s against {second:.2f} s", **target)


def once(call):
    """Seconds that one call takes, and what it returns."""
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def timed(call):
    """As `once`, for the quickest of a few calls."""
    times = []
    while len(times) < 3 and sum(times) < PATIENCE:
        seconds, value = once(call)
        times.append(seconds)
    return min(times), value


def in_new_process(function, *arguments):
    """What the call returns there, the peak bytes of that process and its children, and its CPU seconds."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        child, peak = psutil.Process(pool.submit(os.getpid).result()), 0
        job = pool.submit(function, *arguments)
        while not job.done():
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak, sum(one.memory_info().rss for one in (child, *child.children(recursive=True)))
                )
            wait([job], 0.1)
        return job.result(), peak, sum(child.cpu_times()[:2])


def mean_iou(labels, truth):
    masks = ((a == i, b == i) for a, b in zip(labels, truth, strict=True) for i in np.unique(b[b > 0]))
    return float(np.mean([(a & b).sum() / (a | b).sum() for a, b in masks]))


def chan_vese(images, seeds):
    """scikit-image's morphological Chan-Vese: 20 steps from each last outline, within 20 pixels of it."""
    labels = seeds.copy()
    for t in range(1, len(images)):
        if seeds[t].any():
            continue
        for label, box in enumerate(ndimage.find_objects(labels[t - 1]), 1):
            if box:
                near = tuple(slice(max(s.start - 20, 0), s.stop + 20) for s in box)
                start = labels[t - 1][near] == label
                labels[t][near][morphological_chan_vese(images[t][near].astype(float), 20, start) > 0] = label
    return labels
