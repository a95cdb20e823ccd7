"""Another tool's masks, whose ids mean nothing from frame to frame, are linked and mended."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples
from napari_shape_dynamics.cli import main


def shuffled(labels):
    rng = np.random.default_rng(0)
    return np.stack([np.append(0, 1 + rng.permutation(999)).astype(np.uint16)[frame] for frame in labels])


def renamed(result, truth):
    """The labels and the parents of a result, each label under the true id that it mostly covers."""
    labels, names = result.labels, np.zeros(max(result.outlines) + 1, int)
    for label in result.outlines:
        names[label] = np.bincount(truth[labels == label]).argmax()
    assert len(set(names[list(result.outlines)])) == len(result.outlines)
    return names[labels], {names[daughter]: names[mother] for daughter, mother in result.parents.items()}


@pytest.fixture(scope="module")
def culture():
    return samples.colony(5, 24, cycle=26, seed=1)


@pytest.mark.parametrize(
    "options",
    [{}, {"radius": 40}, {"kind": "rod"}, {"ndim": 3, "radius": 5}],
    ids=["small", "binned", "rods", "3D"],
)
def test_right_masks_come_back_pixel_for_pixel_with_their_lineage(options):
    culture = samples.colony(3, 16, cycle=20, seed=1, **options)
    axes = "TZYX" if culture.truth.ndim == 4 else "TYX"
    result = nsd.segment(culture.images, candidates=shuffled(culture.truth), axes=axes)
    labels, parents = renamed(result, culture.truth)
    assert np.array_equal(labels, culture.truth)
    assert parents and parents == culture.true_parents


def test_dropped_merged_and_split_masks_are_mended_and_no_others_change(culture, worst_iou):
    truth, masks = culture.truth, culture.truth.copy()
    lasting = [k for k in np.unique(truth[3])[1:] if (truth[12] == k).any()]
    masks[4:6][masks[4:6] == lasting[0]] = 0
    rows = np.nonzero(truth[8] == lasting[1])[0]
    masks[8, : int(rows.mean())][truth[8, : int(rows.mean())] == lasting[1]] = 900
    one, other = next(
        (a, b)
        for a in np.unique(truth[20])[1:]
        for b in np.unique(truth[20][ndimage.binary_dilation(truth[20] == a)])
        if b > a and {a, b} <= set(np.unique(truth[18]))
    )
    masks[20][masks[20] == other] = one
    labels, parents = renamed(nsd.segment(culture.images, candidates=shuffled(masks)), truth)
    assert parents == culture.true_parents
    assert worst_iou(labels, truth) > 0.75
    changed = {(int(t), int(k)) for t in range(len(truth)) for k in truth[t][labels[t] != truth[t]] if k}
    assert changed <= {(4, lasting[0]), (5, lasting[0]), (20, one), (20, other)}


@pytest.mark.parametrize("find_new", [False, True])
def test_seeds_pick_their_families_unless_new_objects_are_wanted(culture, find_new):
    mother = min(culture.true_parents.values())
    family = [mother, *(k for k, parent in culture.true_parents.items() if parent == mother)]
    seeds = {0: {77: culture.truth[0] == mother}}
    result = nsd.segment(culture.images, seeds=seeds, candidates=shuffled(culture.truth), find_new=find_new)
    wanted = culture.truth * (find_new or np.isin(culture.truth, family))
    assert np.array_equal(renamed(result, culture.truth)[0], wanted)
    assert np.array_equal(result.labels == 77, culture.truth == mother)


def test_a_model_without_appearance_will_do(pair, worst_iou):
    masks = pair.truth.copy()
    masks[9][masks[9] == 1] = 0
    result = nsd.segment(pair.images, nsd.fit(pair.truth), candidates=shuffled(masks))
    assert worst_iou(renamed(result, pair.truth)[0], pair.truth) > 0.85


def test_masks_from_a_file_are_found_again_when_the_result_is_reopened(pair, tmp_path):
    folder = tmp_path / "first"
    folder.mkdir()
    for name, pixels in ("movie", pair.images), ("masks", shuffled(pair.truth)):
        tifffile.imwrite(folder / f"{name}.tif", pixels, metadata={"axes": "TYX"})
    main(
        ["segment", f"{folder}/movie.tif", "--candidates", f"{folder}/masks.tif", "--output", f"{folder}/out"]
    )
    result = nsd.load_result(folder.rename(tmp_path / "moved") / "out" / "result.npz")
    nsd.update(result, frames=range(5, 15))
    assert np.array_equal(renamed(result, pair.truth)[0], pair.truth)
    with pytest.raises(nsd.InputError):
        nsd.write(result, tmp_path / "moved" / "masks.tif", overwrite=True)


def test_masks_from_an_array_are_asked_for_when_they_are_needed_again(pair, tmp_path):
    masks, path = shuffled(pair.truth), tmp_path / "result.npz"
    nsd.write(nsd.segment(pair.images, candidates=masks), path)
    with pytest.raises(nsd.InputError, match="candidates="):
        nsd.update(nsd.load_result(path, pair.images), frames=[3])
    result = nsd.update(nsd.load_result(path, pair.images, candidates=masks), frames=[3])
    assert np.array_equal(renamed(result, pair.truth)[0], pair.truth)


def test_masks_that_are_empty_or_of_another_movie_are_refused(pair):
    with pytest.raises(nsd.InputError, match="empty"):
        nsd.segment(pair.images, candidates=0 * pair.truth)
    with pytest.raises(nsd.InputError, match="20 frames"):
        nsd.segment(pair.images, candidates=pair.truth[:20])
