from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage.measure import regionprops_table

import napari_shape_dynamics as nsd
from napari_shape_dynamics.results.summary import period
from napari_shape_dynamics.samples.drawing import stroke


def measured(mask, spacing=None):
    return nsd.measure(mask[None], axes="T" + "ZYX"[-mask.ndim :], spacing=spacing).table.iloc[0]


@pytest.mark.parametrize("spacing", [(1, 1), (0.3, 0.3), (0.5, 0.2), (2, 0.5, 0.5)])
def test_measurements_agree_with_regionprops(spacing):
    rng, shape = np.random.default_rng(0), (12, 70, 80)[-len(spacing) :]
    labels = ndimage.label(ndimage.gaussian_filter(rng.normal(size=shape), 3) > 0.02)[0]
    labels[np.bincount(labels.ravel())[labels] < 30] = 0
    image, axes = rng.integers(0, 60_000, (*shape, 2), np.uint16), "zyx"[-len(shape) :]
    table = nsd.measure(labels[None], image[None], axes=f"T{axes.upper()}C", spacing=spacing).table
    pairs = {"volume" if len(shape) == 3 else "area": "area", "major_axis": "axis_major_length"}
    pairs |= {"minor_axis": "axis_minor_length", "label": "label"}
    pairs |= {f"centroid_{axis}": f"centroid-{number}" for number, axis in enumerate(axes)}
    pairs |= {"intensity_1": "intensity_mean-0", "intensity_2": "intensity_mean-1"}
    pairs |= {"perimeter": "perimeter_crofton"} if len(set(spacing)) == 1 else {}
    names = {name.split("-")[0] for name in pairs.values()}
    expected = pd.DataFrame(regionprops_table(labels, image, names, spacing=spacing))
    assert len(table) > 2
    np.testing.assert_allclose(table[list(pairs)], expected[list(pairs.values())], rtol=1e-4)


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.25, 0.5), (0.6, 0.2)])
@pytest.mark.parametrize("angle", [0, 0.6])
def test_an_ellipse_has_its_known_size(spacing, angle):
    y, x = np.ogrid[-25.1 : 25 : spacing[0], -25.2 : 25 : spacing[1]]
    turned = (y + 1j * x) * np.exp(1j * angle)
    row = measured(np.hypot(turned.real / 20, turned.imag / 12) < 1, spacing)
    area, perimeter = np.pi * 240, 102.108
    known = {
        "area": area,
        "perimeter": perimeter,
        "length": 40,
        "width": 24,
        "major_axis": 40,
        "minor_axis": 24,
    }
    assert row[list(known)].tolist() == pytest.approx(list(known.values()), rel=0.025)
    assert row["circularity"] == pytest.approx(4 * np.pi * area / perimeter**2, rel=0.05)


@pytest.mark.parametrize("depth", [0.5, 1.5])
def test_a_ball_has_its_known_size(depth):
    z, y, x = np.ogrid[-12.1:12:depth, -12.2:12:0.5, -12.3:12:0.5]
    row = measured(z**2 + y**2 + x**2 < 100, (depth, 0.5, 0.5))
    known = {"volume": 4000 / 3 * np.pi, "surface": 400 * np.pi, "sphericity": 1}
    assert row[list(known)].tolist() == pytest.approx(list(known.values()), rel=0.03)
    assert row[["length", "width"]].tolist() == pytest.approx([20, 20], abs=depth)


def test_a_rectangle_and_a_pixel_have_their_exact_extent():
    assert measured(np.pad(np.ones((10, 30), bool), 2))[
        ["area", "length", "width"]
    ].tolist() == pytest.approx([300, 30, 10])
    assert measured(np.pad([[True]], 2))[["area", "length", "width", "circularity"]].tolist() == [1] * 4


def test_a_bent_thin_body_is_measured_along_its_midline_and_not_where_it_closes_a_loop():
    labels = np.zeros((3, 100, 100), np.uint8)
    for canvas, radius in zip(labels, (80, 30, 18), strict=True):
        angles = np.linspace(-55, 55, 40) / radius
        line = radius * np.column_stack([np.cos(angles), np.sin(angles)])
        stroke(canvas, line - line.mean(0) + 50, np.full(40, 4.0))
    table = nsd.measure(labels, axes="TYX", spacing=(0.5, 0.5)).table
    assert table["length"][:2].tolist() == pytest.approx([59, 59], rel=0.04)
    assert table["width"][:2].tolist() == pytest.approx([4, 4], abs=0.5)
    assert table.loc[2, ["length", "width"]].isna().all()


def test_intensity_leaves_out_nan_follows_corrections_and_is_saved(pair, tmp_path):
    images = np.where(pair.truth > 0, 7.0, 1.0)
    images[:, ::2], images[3] = np.nan, np.nan
    result = nsd.measure(pair.truth, images)
    assert result.table["intensity_1"].fillna(0).tolist() == [7 * (t != 3) for t in range(24)] * 2
    result.correct(1, 0, np.pad(np.ones((4, 4), bool), ((0, 52), (0, 68))))
    assert result.table["intensity_1"][0] == 1
    nsd.write(result, tmp_path / "result.npz")
    pd.testing.assert_frame_equal(nsd.load_result(tmp_path / "result.npz").table, result.table)


def test_labels_are_measured_as_they_are(pair, pair_model):
    result = nsd.measure(pair.truth)
    np.testing.assert_array_equal(result.labels, pair.truth)
    assert result.table["intensity_1"].isna().all() and set(result.table["status"]) == {"painted"}
    shuffled = np.where(pair.truth > 0, pair.truth + np.arange(24)[:, None, None], 0)
    assert nsd.measure(shuffled).summary["frames"].tolist() == [24, 24]
    with pytest.raises(nsd.InputError, match="empty"):
        nsd.measure(0 * pair.truth)
    with pytest.raises(nsd.InputError, match="2D shapes"):
        nsd.measure(pair.truth.reshape(4, 6, 56, 72), model=pair_model, axes="TZYX")


def test_the_summary_of_a_disc_that_beats_and_goes_there_and_half_way_back():
    t, y, x = np.ogrid[:61, :60, :100]
    radius = 16 + 4 * np.cos(2 * np.pi * t / 12.5)
    result = nsd.measure(np.hypot(y - 30.2, x - 70 + abs(t - 40)) < radius)
    result.calibrate(0.5, "um", 0.2, "s")
    row, areas = result.summary.iloc[0], np.pi * (radius / 2) ** 2
    known = {"min_area": areas.min(), "max_area": areas.max(), "mean_area": areas.mean(), "duration": 12}
    known |= {"fractional_area_change": 0.64, "period": 2.5, "path_length": 30, "displacement": 10}
    assert row[[*known, "mean_speed"]].tolist() == pytest.approx([*known.values(), 2.5], rel=0.015)
    assert row[["unit", "time_unit"]].tolist() == ["micrometer", "second"]


def test_a_worms_period_is_that_of_its_whole_wave():
    labels, along = np.zeros((70, 60, 100), np.uint8), np.linspace(0, 1, 30)
    for t, canvas in enumerate(labels):
        line = np.column_stack([30 + 8 * np.sin(2 * np.pi * (1.3 * along - t / 20)), 15 + 70 * along])
        stroke(canvas, line, 4 - 2.5 * along)
    assert nsd.measure(labels).summary["period"][0] == pytest.approx(20, rel=0.02)


def test_a_period_is_found_through_gaps_noise_and_drift_and_none_where_there_is_none():
    rng, times = np.random.default_rng(0), np.delete(np.arange(200.0), np.r_[30:45, 100:104])
    wave = np.sin(2 * np.pi * times / 23)[:, None]
    assert period(times, wave + times[:, None] / 50 + rng.normal(0, 0.3, wave.shape)) == pytest.approx(
        23, abs=1
    )
    others = [
        wave[:30],
        0 * wave,
        rng.normal(size=wave.shape),
        *rng.normal(size=(20, len(times), 1)).cumsum(1),
    ]
    assert np.isnan([period(times[: len(signal)], signal) for signal in others]).all()


@pytest.fixture
def scripted(walker_sample, walker_model):
    """A result at 2 s a frame whose weights spell out modes a and b, with no outline in frame 14."""
    result = nsd.measure(walker_sample.truth[:18], model=walker_model)
    result.model = replace(walker_model.rename_modes({"right": "a", "left": "b"}), reader=None)
    for t, mode in enumerate("aaaabaaabbbbaa aaa"):
        result.outlines[1][t] = replace(
            result.outlines[1][t], weights=np.where([mode == "a", mode != "a"], 0.8, 0.2)
        )
    result.correct(1, 14, None)
    result.calibrate(interval=2, time_unit="s")
    return result


def test_bouts_budget_and_transitions(scripted):
    assert scripted.bouts[["mode", "start", "end", "duration", "complete"]].values.tolist() == [
        ["a", 0, 8, 8, False],
        ["b", 8, 10, 2, True],
        ["a", 10, 16, 6, True],
        ["b", 16, 24, 8, True],
        ["a", 24, 28, 4, False],
        ["a", 30, 36, 6, False],
    ]
    budget = scripted.budget[["mode", "bouts", "duration", "share", "mean_duration"]]
    assert budget.values.tolist() == [["a", 4, 24, 12 / 17, 6], ["b", 2, 10, 5 / 17, 5]]
    assert scripted.transitions.values.tolist() == [[1, "a", "b", 2, 1], [1, "b", "a", 2, 1]]


def test_the_shortest_bout_changes_the_modes_and_not_the_weights(scripted):
    weights = scripted.weights
    scripted.min_bout = 4
    assert "".join(scripted.table["mode"].fillna(" ")) == "aaaaaaaabbbbaa aaa"
    assert scripted.weights.equals(weights) and len(scripted.bouts) == 4
    with pytest.raises(nsd.InputError, match="min_bout is 0"):
        scripted.min_bout = 0


def test_a_result_with_no_objects_has_empty_tables_and_a_plot(pair_result, tmp_path):
    empty = replace(pair_result, outlines={}, seeds={})
    for name in "table", "summary", "bouts", "budget", "transitions":
        assert getattr(empty, name).empty and list(getattr(empty, name)) == list(getattr(pair_result, name))
    assert nsd.plot(empty).axes[0].get_title("left") == "No object was found"
