import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

import napari_shape_dynamics as nsd

pytestmark = pytest.mark.filterwarnings("ignore::napari_shape_dynamics.LesserWayWarning")
BOX = (18, 20, 39, 55)


def iou(found, truth):
    return (found & (truth > 0)).sum() / (found | (truth > 0)).sum()


@pytest.fixture(scope="module")
def scene(fish, filmed):
    """One frame with two fish, and the mask of the one in `BOX`."""
    own, other = fish((72, 96), [28, 55], [30, 62], [0.2, -0.5]) > 0
    return filmed((own | other)[None]), own


@pytest.fixture(params=["lesser", "network"])
def way(request):
    if request.param == "network":
        request.getfixturevalue("network")


def stroke(shape, *box):
    mask = np.zeros(shape, bool)
    mask[box] = True
    return mask


@pytest.mark.parametrize(
    "prompt",
    [{"box": BOX}, {"inside": [(28, 30)]}, {"scribble": stroke((72, 96), slice(27, 30), slice(25, 42))}],
    ids=["box", "click", "scribble"],
)
def test_each_prompt_gives_its_object_alone(way, scene, prompt):
    mask = nsd.suggest(scene[0], 0, **prompt)
    assert mask.dtype == bool and iou(mask, scene[1]) > 0.88


def test_a_rough_outline_snaps_to_the_edges(way, scene):
    rough = np.roll(ndimage.binary_dilation(scene[1]), (2, -1), (0, 1))
    assert iou(rough, scene[1]) < 0.75 and iou(nsd.suggest(scene[0], outline=rough), scene[1]) > 0.88


def test_a_click_mends_an_outline_there_and_nowhere_else(way, scene):
    rough = scene[1].copy()
    rough[:, 40:] = False  # the tail is missing
    rough[25:32, 19:24] = True  # and the user wants this nose
    mended = nsd.suggest(scene[0], outline=rough, inside=[(31, 49)])
    assert np.array_equal(mended[:, :36], rough[:, :36]) and iou(mended[:, 40:], scene[1][:, 40:]) > 0.75


def test_clicks_are_obeyed_even_against_the_image(way, scene):
    mask = nsd.suggest(scene[0], box=BOX, inside=[(20, 50)], outside=[(28, 30)])
    assert mask[19:22, 49:52].sum() > 4 and mask[27:30, 29:32].sum() < 4 and mask[20, 50] and not mask[28, 30]


def test_a_click_outside_parts_two_objects_that_touch(way, filmed):
    y, x = np.ogrid[:64, :80]
    left, right = np.hypot(y - 32, x - 27) < 14, np.hypot(y - 32, x - 53) < 14
    mask = nsd.suggest(filmed((left | right)[None]), inside=[(32, 27)], outside=[(32, 53)])
    assert iou(mask, left) > 0.8


def test_later_prompts_reuse_the_encoding_until_the_pixels_change(network, scene, monkeypatch):
    images, encoded, encode = scene[0] ** 3, [], network.encode
    monkeypatch.setattr(network, "encode", lambda window: encoded.append(1) or encode(window))
    first = nsd.suggest(images, box=BOX)
    nsd.suggest(images.copy(), box=BOX, outside=[(30, 48)])
    assert np.array_equal(nsd.suggest(images, box=BOX), first) and len(encoded) == 1
    images[0, :, 42:] = 0
    assert not nsd.suggest(images, box=BOX)[:, 45:].any() and len(encoded) == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda a: (20000 - 9000 * a).astype(np.uint16),
        lambda a: np.stack([0 * a, a, 500 * a, 0 * a + 1, a], axis=-1),
        lambda a: np.where(np.random.default_rng(0).random(a.shape) < 0.02, np.nan, a),
    ],
    ids=["dark on 16 bits", "five channels", "NaN"],
)
def test_any_kind_of_pixels_serves(scene, change):
    assert iou(nsd.suggest(change(scene[0]), box=BOX), scene[1]) > 0.88


def test_a_box_may_be_dragged_backwards_and_beyond_the_picture(scene):
    images = scene[0][:, 19:, 21:]
    assert iou(nsd.suggest(images, box=(20.2, 34.4, -5, -5)), scene[1][19:, 21:]) > 0.88


@pytest.mark.parametrize("prompt", [{"box": (3, 3, 4, 4)}, {"inside": (0, 0)}, {"box": (0, 0, 99, 99)}])
def test_blank_pictures_and_tiny_boxes_give_a_mask(way, prompt):
    assert nsd.suggest(np.zeros((12, 16)), **prompt).shape == (12, 16)


@pytest.mark.parametrize(
    "prompt",
    [
        {"box": (7, 12, 10, 8, 37, 35)},
        {"box": (1, 12, 10, 16, 37, 35)},
        {"box": (1, 24, 10, 16, 25, 35)},
        {"inside": [(6, 24, 22)]},
    ],
    ids=["box in a plane", "box in depth", "box in a side view", "click"],
)
def test_one_plane_grows_into_a_volume_and_stops_at_the_next_object(filmed, prompt):
    z, y, x = np.ogrid[:30, :48, :48]
    own, below = (((z - c) / 6.5) ** 2 + ((y - 24) / 10) ** 2 + ((x - 22) / 10) ** 2 < 1 for c in (8, 21))
    assert iou(nsd.suggest(filmed((own | below)[None]), **prompt), own) > 0.9


def test_a_model_decides_in_noise_and_yields_to_a_clear_image(swim, swim_model, filmed):
    truth = swim(8, 0.5)
    boxes = [(*pixels.min(0), *pixels.max(0) + 1) for pixels in map(np.argwhere, truth)]
    noisy = filmed(truth, noise=2.0)
    alone, helped = (
        np.mean([iou(nsd.suggest(noisy, t, box=box, model=model), truth[t]) for t, box in enumerate(boxes)])
        for model in (None, swim_model())
    )
    assert helped > alone + 0.1
    cross = stroke((56, 96), slice(24, 32), slice(20, 50)) | stroke((56, 96), slice(16, 40), slice(30, 40))
    assert iou(nsd.suggest(filmed(cross[None]), box=(15, 19, 41, 51), model=swim_model()), cross) > 0.93


def test_the_lesser_way_says_so_and_why(scene, monkeypatch, tmp_path):
    monkeypatch.delenv("SHAPE_DYNAMICS_PRETRAINED")
    with pytest.warns(nsd.LesserWayWarning, match="lesser way.*has no config.json"):
        nsd.suggest(scene[0], box=BOX, weights=tmp_path)
    with pytest.raises(nsd.InputError, match="has no config.json"):
        nsd.suggest(scene[0], box=BOX, weights=tmp_path, pretrained="on")


def test_with_the_network_off_torch_is_not_imported():
    script = """
import sys, numpy, napari_shape_dynamics as nsd
nsd.suggest(numpy.eye(20), box=(2, 2, 9, 9), pretrained="off")
assert not {"torch", "transformers", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({}, "Nothing points at an object"),
        ({"outside": [(1, 1)]}, "Nothing points at an object"),
        ({"box": (1, 2, 3)}, r"Give \(y0, x0, y1, x1\)"),
        ({"box": (80, 0, 90, 9)}, "holds no pixel"),
        ({"box": (0, 0, np.nan, 9)}, "box is"),
        ({"inside": [(28, 96)]}, r"\(28, 96\) of inside is not in"),
        ({"inside": [(1, 2), (3,)]}, "list of points"),
        ({"scribble": np.ones((5, 5))}, "scribble is not a mask"),
        ({"frame": 1, "box": BOX}, "frames 0 to 0"),
        ({"box": BOX, "pretrained": True}, "Choose one of"),
        ({"box": BOX, "model": "model.npz"}, "model is a str"),
    ],
)
def test_bad_prompts_are_named(scene, arguments, message):
    with pytest.raises(nsd.InputError, match=message):
        nsd.suggest(scene[0], **arguments)
