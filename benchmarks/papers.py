"""The two papers' experiments on the generated walker: prints a Markdown table and draws the pictures."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage

import napari_shape_dynamics as nsd
from napari_shape_dynamics import plots, samples

from .measuring import mean_iou

AS_PUBLISHED = {"components": 6, "regularise": False, "appearance": "gaussian"}
# For each method, the options of `fit` and of `segment`.
METHODS = {
    "No prior": ({"prior": "none"}, {"occlusion": False}),
    "Static PCA": ({"prior": "pca"}, {}),
    "Kernel density": ({"prior": "kde"}, {}),
    "AR mixture, as published": (AS_PUBLISHED, {"inference": "paper", "occlusion": False}),
    "AR mixture, default": ({}, {}),
}
# For each condition, the share of random pixels and the width of the bar.
CONDITIONS = {
    "50% noise": (0.5, 0),
    "75% noise": (0.75, 0),
    "90% noise": (0.9, 0),
    "Post": (0.0, 12),
    "Bar, 50% noise": (0.5, 40),
}
# The frame that the sheet shows, in which the walker is half behind the bar.
SHOWN = 23
OUTLINE, WINDOW = "#ff3b30", 60


def _window(labels):
    middle = int(ndimage.center_of_mass(labels)[1])
    return np.s_[10:, max(middle - WINDOW, 0) : middle + WINDOW]


def _tile(axes, picture, labels):
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
    if labels.any():
        axes.contour(labels, [0.5], colors=OUTLINE, linewidths=1.3)
    axes.set(xticks=[], yticks=[])


def _save(figure, path):
    """With a palette, since noise does not compress."""
    Image.fromarray(plots.pixels(figure)).convert("RGB").quantize(32, Image.Quantize.FASTOCTREE).save(path)


def compare(folder, seeds):
    """Each method under each condition, as mean IoU over `seeds` walks, and a sheet of the first."""
    figure = Figure(figsize=(8, 8.6), dpi=100, layout="constrained")
    tiles, scores = figure.subplots(len(METHODS), len(CONDITIONS)), np.zeros((len(METHODS), len(CONDITIONS)))
    for seed in range(seeds):
        movies = [samples.walker(seed, noise=noise, bar=bar) for noise, bar in CONDITIONS.values()]
        for row, (fitting, segmenting) in enumerate(METHODS.values()):
            model = nsd.fit(movies[0].training_labels, modes=movies[0].training_modes, **fitting)
            for column, movie in enumerate(movies):
                labels = nsd.segment(movie.images, model, movie.seeds, **segmenting).labels
                scores[row, column] += mean_iou(labels[1:], movie.truth[1:]) / seeds
                if seed == 0:
                    window = _window(movie.truth[SHOWN])
                    _tile(tiles[row, column], movie.images[SHOWN][window], labels[SHOWN][window])
    print("| Mean IoU | " + " | ".join(CONDITIONS) + " |\n" + "|---" * (len(CONDITIONS) + 1) + "|")
    for axes, name, own in zip(tiles[:, 0], METHODS, scores, strict=True):
        axes.set_ylabel(name.replace(", ", ",\n"))
        print(f"| {name} | " + " | ".join(f"{score:.2f}" for score in own) + " |")
    for axes, name in zip(tiles[0], CONDITIONS, strict=True):
        axes.set_title(name, size="medium")
    _save(figure, folder / "papers-priors.png")


def synthesis(folder, model):
    """Every second frame of a sampled walk in each mode."""
    figure = Figure(figsize=(8, 3), dpi=100, layout="constrained")
    for axes, mode in zip(figure.subplots(len(model.modes)), model.modes, strict=True):
        sampled = nsd.synthesise(model, 24, mode=mode, moving=False)
        axes.imshow(np.hstack(sampled[::2]), cmap="gray_r")
        axes.set(xticks=[], yticks=[], ylabel=mode)
    _save(figure, folder / "papers-synthesis.png")


def animation(folder, sample, result):
    """The result on its movie, with the outline in the colour of its mode. Four greys keep the file small."""
    greys, modes = 4, result.weights.to_numpy().argmax(1)
    palette = [level for level in np.linspace(30, 235, greys).astype(int).tolist() for _ in range(3)]
    palette += [
        round(255 * part) for mode in range(modes.max() + 1) for part in to_rgb(plots.mode_colour(mode))
    ]
    frames = []
    for t in range(0, len(modes), 2):
        inside, pixels = result.labels[t] > 0, sample.images[t] // (256 // greys)
        pixels[ndimage.binary_dilation(inside, iterations=2) & ~inside] = greys + modes[t]
        frames.append(Image.fromarray(pixels))
        frames[-1].putpalette(palette)
    frames[0].save(
        folder / "walker.gif", save_all=True, append_images=frames[1:], duration=100, loop=0, optimize=False
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    parser.add_argument("--seeds", type=int, default=3, help="walks that each figure is the mean of")
    arguments = parser.parse_args()
    folder = arguments.output
    folder.mkdir(parents=True, exist_ok=True)
    compare(folder, arguments.seeds)
    sample = samples.walker()
    model = nsd.fit(sample.training_labels, modes=sample.training_modes)
    result = nsd.segment(sample.images, model, sample.seeds)
    right = np.mean(result.table["mode"] == sample.true_modes)
    print(f"\nThe mode is right in {right:.0%} of the sample's frames.")
    nsd.write(result, folder / "papers-weights.png", overwrite=True)
    synthesis(folder, model)
    animation(folder, sample, result)


if __name__ == "__main__":
    main()
