"""Writes the model file of today's format. Once a format is released its file stays as it is."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples
from napari_shape_dynamics.storage.model_format import MODEL_FORMAT


def movie(seed):
    """The labels and images of an oval that is first tall and then wide, and is rougher than its ground."""
    t, y, x = np.ogrid[:12, :40, :56]
    stretch = np.exp(0.06 * (t - 5.5))
    labels = np.hypot((y - 20) * stretch, (x - 20 - t) / stretch) < 9
    return labels, np.random.default_rng(seed).normal(labels, 0.2 + 0.5 * labels)


if __name__ == "__main__":
    model = nsd.fit(*movie(0), "kde", ["tall"] * 6 + ["wide"] * 6, appearance="learned", rotation="off")
    # Fewer remembered pixels keep the file small.
    learned = replace(model.appearance.learned, memory=model.appearance.learned.memory[np.arange(40)])
    culture = samples.colony(3, 1, noise=0.5)
    detector = nsd.fit(culture.truth, culture.images, axes="TYX", appearance="learned").detector
    model = replace(model, appearance=replace(model.appearance, learned=learned), detector=detector)
    model.save(Path(__file__).with_name(f"model-v{MODEL_FORMAT}.npz"), overwrite=False)
