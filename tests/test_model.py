import copy
import runpy
from pathlib import Path

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.storage.archive import write_archive

DATA = Path(__file__).parent / "data"


def assert_the_same_after_saving(model, images, seed, folder, **options):
    model.save(folder / "model.npz")
    loaded = nsd.load_model(folder / "model.npz")
    assert (loaded.fingerprint, loaded.describe()) == (model.fingerprint, model.describe())
    before, after = (nsd.segment(images, one, {2: seed}, **options) for one in (model, loaded))
    assert before.labels[[0, -1]].any()
    assert np.array_equal(after.labels, before.labels)
    assert after.table.equals(before.table)
    assert after.weights.equals(before.weights)


@pytest.mark.parametrize("prior", ["ar-mixture", "ar", "pca", "kde", "none"])
def test_each_prior_segments_the_same_after_saving(swim, filmed, tmp_path, prior):
    model, truth = nsd.fit(swim(24), filmed(swim(24), 0.6), prior, ["a"] * 12 + ["b"] * 12), swim(6, phase=3)
    assert_the_same_after_saving(model, filmed(truth, 0.6, seed=1), truth[2], tmp_path)


def test_learned_appearance_segments_the_same_after_saving(swim, woven, woven_model, tmp_path):
    assert_the_same_after_saving(woven_model, woven(swim(6), seed=1), swim(6)[2], tmp_path)


def test_a_network_for_volumes_of_many_channels_and_two_kinds_is_the_same_after_saving(
    fish, filmed, tmp_path
):
    truth = np.maximum(
        *(n * fish((5, 44, 44), row, 10 + np.arange(4), depth=4) for n, row in ((1, 11), (2, 32)))
    )
    images, options = np.stack([filmed(truth, 0.5, seed) for seed in range(4)], -1), {"spacing": (4, 1, 1)}
    model = nsd.fit(truth, images, appearance="learned", **options)
    assert_the_same_after_saving(model, images, truth[2], tmp_path, **options)


@pytest.mark.parametrize("prior", ["ar", "kde"])
def test_a_model_of_one_shape_is_the_same_after_saving(swim, filmed, tmp_path, prior):
    assert_the_same_after_saving(nsd.fit(swim(1), prior=prior), filmed(swim(5)), swim(5)[2], tmp_path)


def test_format_1_still_opens_and_segments(ious):
    """Users have files like this one. If it fails, mend the reader and not the fixture."""
    model = nsd.load_model(DATA / "model-v1.npz")
    assert (model.prior, model.modes, model.appearance.kind) == ("kde", ("tall", "wide"), "learned")
    truth, images = runpy.run_path(str(DATA / "make_model.py"))["movie"](1)
    result = nsd.segment(images, model, {0: truth[0]})
    assert ious(result.labels, truth).min() > 0.8
    assert result.table["mode"].iloc[[1, -2]].tolist() == ["tall", "wide"]


@pytest.fixture(scope="module")
def packed():
    return nsd.load_model(DATA / "model-v1.npz").pack()


def refused(meta, arrays):
    try:
        nsd.Model.unpack(meta, arrays)
    except nsd.InputError:
        return True
    return False


SPOILERS = {
    "a row short": lambda array: array[:-1],
    "a column more": lambda array: np.concatenate([array, array[..., -1:]], -1),
    "an axis more": lambda array: array[..., None],
    "a single number": lambda array: np.array(array.flat[0]),
    "text": lambda array: array.astype(str),
    "not a number": lambda array: array * np.float32("nan"),
    "whole for real, or real for whole": lambda array: array.astype(
        int if array.dtype.kind == "f" else float
    ),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_any_array_of_the_wrong_shape_or_type_is_refused(packed, spoiler):
    meta, arrays = packed
    assert not refused(meta, arrays)
    accepted = {
        name for name in arrays if not refused(meta, arrays | {name: SPOILERS[spoiler](arrays[name])})
    }
    # Any number of marks is sound, and so is any number of bins for one channel.
    sound = {"a row short": {"marks"}, "a column more": {"marks", "appearance.histogram.counts"}}
    assert accepted == sound.get(spoiler, set())


@pytest.mark.parametrize(
    "name",
    [
        "space.grid.cell",
        "space.variances",
        "space.radii",
        "paths.0.modes",
        "dynamics.transitions",
        "dynamics.models.0.covariance",
        "density.modes",
        "appearance.exposures.0.spread",
        "appearance.histogram.counts",
        "appearance.histogram.high",
    ],
)
def test_arrays_of_impossible_values_are_refused(packed, name):
    meta, arrays = packed
    assert refused(meta, arrays | {name: -10 - arrays[name]})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("prior", "auto"),
        ("prior", "ar"),
        ("density", None),
        ("modes", ["tall"]),
        ("modes", ["tall", "tall"]),
        ("modes", ["tall", "wide", "round"]),
        ("modes", "ab"),
        ("paths", []),
        ("thicknesses", []),
        ("thicknesses", [0.0]),
        ("thicknesses", [float("nan")]),
        ("detail.keep", 2.0),
        ("detail.slack", float("inf")),
        ("detail.slack", 10**400),
        ("pixel_um", -1.0),
        ("settings.order", 99),
        ("space.grid.size", 0.0),
        ("space.grid.shape", [3, 3]),
        ("dynamics.models", []),
        ("density.width", 0.0),
        ("appearance.exposures", []),
        ("appearance.histogram.smoothing", 1e12),
        ("appearance.histogram.rim", 0.0),
        ("appearance.learned.network.layers", []),
        ("appearance.learned.network.layers", ["appearance.learned.network.layers.0"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_header_of_impossible_values_is_refused(packed, name, value):
    meta = copy.deepcopy(packed[0])
    part = meta["fields"]
    *route, last = name.split(".")
    for step in route:
        part = part[step]
    assert last in part
    part[last] = value
    assert refused(meta, packed[1])


def test_the_refusal_names_the_file_the_part_and_the_way_out(packed, tmp_path):
    meta, arrays = packed
    write_archive(
        tmp_path / "bad.npz", "model", 1, meta, arrays | {"density.axes": arrays["density.axes"][:, 1:]}
    )
    with pytest.raises(nsd.InputError, match=r"bad\.npz.*kernel density's axes.*save it again"):
        nsd.load_model(tmp_path / "bad.npz")


def test_a_file_is_replaced_only_when_asked(swim_model, tmp_path):
    path = tmp_path / "model.npz"
    swim_model("ar").save(path)
    with pytest.raises(nsd.InputError, match="model.npz"):
        swim_model("pca").save(path)
    assert nsd.load_model(path).prior == "ar"
    swim_model("pca").save(path, overwrite=True)
    assert nsd.load_model(path).prior == "pca"


def test_modes_can_be_renamed_but_not_merged(packed):
    model = nsd.Model.unpack(*packed)
    assert model.rename_modes({"wide": " flat "}).modes == ("tall", "flat")
    assert model.modes == ("tall", "wide")
    for names, says in ({"round": "x"}, "no mode 'round'"), ({"wide": "tall"}, "own"), ({"wide": " "}, "own"):
        with pytest.raises(nsd.InputError, match=says):
            model.rename_modes(names)
