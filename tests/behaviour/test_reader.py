from dataclasses import replace

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.behaviour.descriptors import TAPER, descriptors, is_thin, midlines
from napari_shape_dynamics.behaviour.series import head_first
from napari_shape_dynamics.data.movie import as_labels
from napari_shape_dynamics.data.patch import Patch

LESSON = [("forward", 14), ("reverse", 10), ("rest", 10), ("forward", 12), ("rest", 9), ("reverse", 11)]
TEST = [("reverse", 12), ("forward", 15), ("rest", 12), ("reverse", 10)]
QUICK = {"components": 4, "order": 1}


def agreement(result, modes):
    return np.mean(result.table["mode"] == modes)


def timed(labels, rate):
    return replace(as_labels(labels), interval=1 / rate, time_unit="second")


@pytest.fixture(scope="module")
def lesson(crawl):
    return crawl(LESSON, 2)


@pytest.fixture(scope="module")
def model(lesson):
    return nsd.fit(timed(lesson[0], 2), modes=lesson[1], **QUICK)


@pytest.mark.parametrize("rate", [1, 4, 16])
def test_the_same_behaviour_is_read_alike_at_any_frame_rate(crawl, rate):
    labels, modes = crawl(LESSON, rate)
    model = nsd.fit(labels, modes=modes, **QUICK)
    labels, modes = crawl(TEST, rate, heading=2.5, seed=1)
    result = nsd.measure(labels, model=model)
    assert agreement(result, modes) > 0.9
    assert result.bouts["mode"].tolist() == [mode for mode, _ in TEST]
    assert result.bouts["duration"].to_numpy() / rate == pytest.approx([length for _, length in TEST], abs=2)
    assert model.reader.dwell / rate == pytest.approx(11, abs=1)


@pytest.mark.parametrize(("rate", "length"), [(1, 60), (8, 60), (2, 110)])
def test_a_model_reads_a_movie_of_another_frame_rate_or_magnification(crawl, model, rate, length):
    labels, modes = crawl(TEST, rate, heading=4, seed=2, length=length)
    assert agreement(nsd.measure(timed(labels, rate), model=model), modes) > 0.9


def test_fit_says_how_well_the_modes_are_told_apart(model):
    assert model.reader.recall.min() > 0.85
    text = model.describe()
    assert "Read right in held-out stretches: forward" in text and "cannot" not in text


def test_names_that_mean_nothing_get_even_weights_and_a_plain_warning(crawl):
    labels = crawl([("forward", 80)], 2)[0]
    names = np.repeat(list("abbaabab"), 20).tolist()
    model = nsd.fit(labels, modes=names, **QUICK)
    assert "cannot be told apart" in model.describe()
    other = nsd.measure(crawl([("forward", 30)], 2, heading=1, seed=3)[0], model=model)
    assert other.weights.to_numpy() == pytest.approx(0.5, abs=0.05)
    assert other.table["mode"].isna().all() and other.bouts.empty
    # On their own movie the names stay, also if it is outlined a little differently.
    again = labels | np.roll(labels, 1, axis=2)
    assert nsd.measure(again, model=model).table["mode"].tolist() == names


def test_two_modes_that_look_alike_share_their_weight_beside_one_that_differs(crawl):
    labels, modes = crawl([("forward", 12), ("reverse", 12)] * 6, 1)
    names = [("a" if t // 24 % 2 else "b") if mode == "forward" else mode for t, mode in enumerate(modes)]
    model = nsd.fit(labels, modes=names, **QUICK)
    assert "cannot be told reliably" in model.describe()
    weights = nsd.measure(
        crawl([("forward", 30), ("reverse", 20)], heading=2, seed=5)[0], model=model
    ).weights
    assert weights[["a", "b"]][:27].mean().to_numpy() == pytest.approx(0.5, abs=0.2)
    assert weights["reverse"][33:].min() > 0.9


def test_names_do_not_pass_to_another_movie_with_an_object_in_the_same_place(crawl, model):
    labels, modes = crawl([("reverse", 14), ("forward", 20)], 2)  # it starts just as the lesson does
    assert agreement(nsd.measure(labels, model=model), modes) > 0.9


def test_frames_without_pixels_have_no_mode_and_part_the_bouts(crawl, model):
    labels = crawl([("forward", 20)], 2, seed=4)[0]
    result = nsd.measure(labels, model=model)
    result.correct(1, 20, None)
    assert result.table["mode"].isna().tolist() == [t == 20 for t in range(40)]
    assert result.weights.sum(axis=1).to_numpy() == pytest.approx(1)
    assert result.bouts[["mode", "first", "last"]].values.tolist() == [
        ["forward", 0, 19],
        ["forward", 21, 39],
    ]


@pytest.mark.parametrize("frames", [[0], [0, 1], [0, 9, 30]])
def test_a_few_outlines_have_weights(lesson, model, frames):
    labels = np.zeros_like(lesson[0])
    labels[frames] = lesson[0][frames, ::-1]
    result = nsd.measure(labels, model=model)
    assert result.weights.sum(axis=1, skipna=False).to_numpy() == pytest.approx(1)


def test_one_frame_of_each_mode_is_enough_for_modes_of_shape():
    y, x = np.ogrid[-20:20, -20:20]
    disc, oval = np.hypot(y, x) < 10, np.hypot(2 * y, x / 1.5) < 10
    model = nsd.fit(np.array([disc, 0 * disc, oval]), modes=["round", None, "long"], axes="TYX")
    assert "no second stretch" in model.describe()
    labels = np.roll([oval.T] * 6 + [disc] * 6, 3, axis=1)
    assert nsd.measure(labels, model=model).table["mode"].tolist() == ["long"] * 6 + ["round"] * 6


def test_volumes_have_modes():
    z, y, x = np.ogrid[-6:6, -14:14, -14:14]
    beats = np.repeat([1, 0, 1, 0], 12)
    radii = 9 + 2 * beats * np.sin(np.arange(48) * 2 * np.pi / 6)
    labels = np.array([(2.5 * z) ** 2 + y**2 + x**2 < radius**2 for radius in radii])
    names = np.where(beats, "beating", "still")
    model = nsd.fit(labels, modes=names, spacing=(2.5, 1, 1), **QUICK)
    assert agreement(nsd.measure(labels[::-1], model=model, spacing=(2.5, 1, 1)), names[::-1]) > 0.9


def test_the_head_stays_the_head_through_a_gap_in_which_the_worm_turns_round(crawl):
    labels = crawl([("forward", 10)])[0]
    patches = [Patch.around(mask > 0) for mask in (*labels, *labels[:, ::-1, ::-1])]
    rows = np.array([descriptors(patch, np.ones(2), labels.shape[1:], True) for patch in patches])
    rows = head_first(rows, np.r_[0:10, 40:50])
    assert np.sign(midlines(rows)[:, 0].imag).tolist() == [-1] * 10 + [1] * 10
    assert rows[:, TAPER].min() > 0


def test_a_worm_is_thin_and_a_walker_or_a_cell_is_not(lesson, walker_sample, pair):
    movies = lesson[0], walker_sample.truth, pair.truth
    found = [is_thin([Patch.around(mask == 1) for mask in labels], np.ones(2)) for labels in movies]
    assert found == [True, False, False]


def test_a_saved_model_reads_the_same_and_a_damaged_reader_is_refused(crawl, model, tmp_path):
    labels = crawl(TEST, 2, seed=6)[0]
    model.save(tmp_path / "model.npz")
    loaded = nsd.load_model(tmp_path / "model.npz")
    assert nsd.measure(labels, model=loaded).weights.equals(nsd.measure(labels, model=model).weights)
    example = model.reader.examples[0]
    for wrong in (
        {"times": example.times * 1e9},
        {"modes": example.modes + 3},
        {"rows": example.rows[..., 1:]},
    ):
        damaged = replace(model, reader=replace(model.reader, examples=(replace(example, **wrong),)))
        with pytest.raises(nsd.InputError, match="damaged"):
            nsd.Model.unpack(*damaged.pack())


@pytest.mark.parametrize("rate", [1, 12])
def test_modes_are_discovered_at_any_frame_rate(crawl, rate):
    labels, modes = crawl([("forward", 30), ("reverse", 20)] * 2, rate)
    model = nsd.fit(labels, **QUICK).rename_modes({"mode 1": "forward", "mode 2": "reverse"})
    assert len(model.modes) == 2 and agreement(nsd.measure(labels, model=model), modes) > 0.95


def test_a_mode_that_is_seen_only_at_the_pictures_edge_keeps_its_name():
    labels, names = np.zeros((20, 30, 40), np.uint8), ["inside"] * 10 + ["leaving"] * 10
    for t, canvas in enumerate(labels):
        canvas[5:15, max(10 - t, 0) : 30 - t] = 1
    assert nsd.measure(labels, model=nsd.fit(labels, modes=names)).table["mode"].tolist() == names
