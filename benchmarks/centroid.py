"""The claim of Cremers, Osher and Soatto that the centroid term of eq. 15 speeds up convergence threefold."""

import numpy as np

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.patch import bounds
from napari_shape_dynamics.samples.walking import walk
from napari_shape_dynamics.shapes.distance import heaviside, signed_distance
from napari_shape_dynamics.shapes.raster import grow

STEPS, STEP, REACH = 150, 0.5, 4.0
# A descent has converged when it has made this share of the better descent's drop in energy.
CONVERGED = 0.9
SPACING = np.ones(2)


def energies(model, start, moment_terms):
    """The shape energy at each step of a descent on it alone."""
    box = grow(bounds(start), 25, SPACING, start.shape)
    distance, out = signed_distance(start[box], SPACING, REACH), []
    for _ in range(STEPS):
        pull = model.density.pull(heaviside(distance), box, SPACING, model.space, np.zeros(4), moment_terms)
        distance = signed_distance(distance - STEP * pull.misfit, SPACING, REACH)
        out.append(pull.energy)
    return np.array(out)


def with_post(shape):
    """The shape as Chan-Vese leaves it beside a post of its own grey."""
    rows, columns = bounds(shape)
    middle, out = (columns.start + columns.stop) // 2, shape.copy()
    out[rows, middle + 6 : middle + 18] = True
    return out


def main():
    model = nsd.fit(walk([44], 50, seed=1)[0], prior="kde", rotation="off", scale="off")
    shapes = walk([24], 110, stride=21)[0] > 0
    print("| Start | Steps with the term | Without | Ratio, median and range |\n|---|---|---|---|")
    for name, starts in ("Another walker", shapes), ("Another walker and a post", map(with_post, shapes)):
        steps = []
        for start in starts:
            both = np.array([energies(model, start, moment_terms) for moment_terms in (True, False)])
            reached = both <= both[0, 0] - CONVERGED * (both[0, 0] - both.min())
            steps.append(np.where(reached.any(1), reached.argmax(1), STEPS))
        full, plain = np.transpose(steps)
        low, ratio, high = np.percentile(plain / full, (0, 50, 100))
        print(
            f"| {name} | {np.median(full):g} | {np.median(plain):g} | {ratio:.2f} ({low:.2f} to {high:.2f}) |"
        )


if __name__ == "__main__":
    main()
