import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgb

import napari_shape_dynamics as nsd
from napari_shape_dynamics import plots
from napari_shape_dynamics.plots.over_time import status_colours
from napari_shape_dynamics.results.columns import plottable


@pytest.fixture(scope="module")
def result(walker_sample, walker_model):
    return nsd.segment(walker_sample.images[:10], walker_model, walker_sample.seeds[:10], frames=range(8))


def shown(result, look=plots.Look()):
    traces = plots.Traces.of(result)
    plot = plots.TimePlot(plots.Layout.of(traces), look, review=True)
    plot.show(traces)
    return plot


def spans(axes):
    """The start and end of each bar."""
    return sorted(tuple(path.get_extents().intervalx) for own in axes.collections for path in own.get_paths())


def test_the_weights_figure_holds_the_results_numbers(result):
    weights, mode, confidence, status = nsd.plot(result, review=True).axes
    np.testing.assert_allclose(np.transpose([line.get_ydata() for line in weights.lines]), result.weights)
    np.testing.assert_allclose(confidence.lines[0].get_ydata(), result.table["confidence"])
    assert spans(mode) == [(-0.5, 7.5)] and weights.get_xlim() == (-0.5, 9.5)
    assert spans(status) == [(-0.5, 0.5), (0.5, 7.5)]
    with pytest.raises(nsd.InputError, match="no label 5"):
        nsd.plot(result, label=5)
    with pytest.raises(nsd.InputError, match="no column 'aera'.*area"):
        nsd.plot(result, "aera")


def test_without_modes_the_plot_is_of_area_against_real_time_with_doubts_marked(pair_result):
    pair_result.calibrate(0.5, "um", 2, "min")
    track = pair_result.outlines[300]
    for t in track:
        track[t] = replace(track[t], status="predicted" if t in (5, 6) else "seen", confidence=0.9, flag="")
    (axes,) = nsd.plot(pair_result, label=300).axes
    table = pair_result.table.query("label == 300")
    np.testing.assert_allclose(axes.lines[0].get_xydata(), table[["time", "area"]])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("time (min)", "area (µm²)")
    assert spans(axes) == [(9, 13)]


def test_every_column_can_be_plotted_for_all_objects(pair_result):
    table = pair_result.table.select_dtypes("number").drop(columns=["label", "frame", "time"])
    assert set(plottable(pair_result.model, pair_result.movie)) == set(table)
    figure = nsd.plot(pair_result, "intensity_1")
    drawn = np.nan_to_num([line.get_ydata() for line in figure.axes[0].lines]).max(0)
    np.testing.assert_allclose(drawn[drawn > 0], table["intensity_1"])
    assert [text.get_text() for text in figure.legends[0].get_texts()][:2] == ["label 1", "label 300"]


def test_the_weights_of_all_objects_are_a_row_of_bouts_for_each(walker_sample, walker_model):
    labels = walker_sample.truth[40:70]
    result = nsd.measure(np.hstack([labels, 2 * labels]), model=walker_model)
    (axes,) = nsd.plot(result).axes
    assert spans(axes) == sorted(zip(result.bouts["first"] - 0.5, result.bouts["last"] + 0.5, strict=True))
    assert len(result.bouts) == 4 and [tick.get_text() for tick in axes.get_yticklabels()] == ["1", "2"]


def test_no_status_has_a_colour_like_a_modes():
    for look in plots.Look(), plots.Look(background="#262930", text="#f0f1f2"):
        statuses = np.array(list(status_colours(look).values()))
        modes = np.array([to_rgb(plots.mode_colour(number)) for number in range(8)])
        assert np.linalg.norm(statuses[:, None] - modes, axis=2).min() > 0.15


def test_a_plot_that_is_reused_shows_nothing_of_its_earlier_data(result):
    less, reused = replace(result, outlines={1: {0: result.outlines[1][0]}}), shown(result)
    earlier, fresh = reused.pixels(), plots.TimePlot(reused.layout, reused.look, review=True)
    for plot in reused, fresh:
        plot.show(plots.Traces.of(less))
    np.testing.assert_array_equal(reused.pixels(), fresh.pixels())
    assert (earlier != fresh.pixels()).any()


def test_one_lost_frame_in_thousands_can_be_seen():
    result = nsd.measure(np.pad(np.ones((3000, 4, 4), np.uint8), ((0, 0), (2, 2), (2, 2))))
    seen, strips = replace(result.outlines[1][0], status="seen"), []
    for outline in seen, replace(seen, status="lost"):
        result.outlines[1] = dict.fromkeys(range(3000), seen) | {1234: outline}
        plot = shown(result)
        pixels, box = plot.pixels(), plot.figure.axes[-1].get_window_extent()
        strips.append(pixels[-round(box.intervaly.mean()), round(box.x0) + 3 : round(box.x1) - 3, 0])
    assert strips[0].min() > 180 and strips[1].min() < 130


def test_names_are_never_markup(walker_model):
    names = ["_hidden", r"$\broken{$"]
    model = walker_model.rename_modes(dict(zip(walker_model.modes, names, strict=True)))
    figure = plots.paths_figure(model)
    plots.pixels(figure)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    assert plots.pixels(plots.transitions_figure(model)).std() > 0


@pytest.mark.parametrize("kind", ["one shape", "kde", "volume"])
def test_every_model_figure_draws_for_unusual_models(walker_sample, kind):
    t, z, y, x = np.ogrid[:3, -8:8, -10:10, -12:12]
    model = {
        "one shape": lambda: nsd.fit(walker_sample.seeds[:1]),
        "kde": lambda: nsd.fit(walker_sample.training_labels[:4], prior="kde"),
        "volume": lambda: nsd.fit(z**2 + y**2 + (x / (1 + t / 4)) ** 2 < 30, axes="TZYX"),
    }[kind]()
    look = plots.Look(300, 240)
    figures = [plots.components_figure, plots.paths_figure, plots.transitions_figure, plots.density_figure]
    for figure in (plots.shape_figure(model, [], look), *(draw(model, look) for draw in figures)):
        assert plots.pixels(figure)[..., :3].std() > 0


def test_plots_load_no_qt():
    code = "import sys, napari_shape_dynamics.plots; sys.exit(any('qt' in m.lower() for m in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_figure_with_any_other_name_is_the_plot_along_time(result, tmp_path):
    nsd.write(result, tmp_path / "mine.svg")
    assert ">weight<" in (tmp_path / "mine.svg").read_text("utf-8")
