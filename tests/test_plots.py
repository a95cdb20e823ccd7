import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgba

import napari_shape_dynamics as nsd
from napari_shape_dynamics import plots


@pytest.fixture(scope="module")
def result(walker_sample, walker_model):
    return nsd.segment(walker_sample.images[:10], walker_model, walker_sample.seeds[:10], frames=range(8))


def test_the_weights_figure_holds_the_results_numbers(result):
    weights, confidence, status = plots.weights_figure(result).axes
    curves = np.transpose([line.get_ydata() for line in weights.lines])
    np.testing.assert_allclose(curves[:8], result.weights)
    np.testing.assert_allclose(confidence.lines[0].get_ydata()[:8], result.table["confidence"])
    assert np.isnan(curves[8:]).all()
    colours = [to_rgba(plots.weights.STATUS_COLOURS[name]) for name in result.table["status"]]
    np.testing.assert_allclose(status.images[0].get_array()[0], [*colours, *[(0, 0, 0, 0)] * 2])
    with pytest.raises(nsd.InputError, match="no label 5"):
        plots.weights_figure(result, 5)


def test_a_plot_that_is_reused_shows_nothing_of_its_earlier_data(result):
    reused, fresh = (plots.WeightsPlot(result.model.modes, 10, plots.Look()) for _ in range(2))
    reused.show(result.outlines[1])
    earlier = reused.pixels()
    for plot in (reused, fresh):
        plot.show({0: result.outlines[1][0]})
    np.testing.assert_array_equal(reused.pixels(), fresh.pixels())
    assert (earlier != fresh.pixels()).any()


def test_one_lost_frame_in_thousands_can_be_seen(result):
    plot, seen = plots.WeightsPlot(result.model.modes, 5000, plots.Look()), result.outlines[1][1]
    lost, counts = 255 * np.array(to_rgba(plots.weights.STATUS_COLOURS["lost"])), []
    for outline in seen, replace(seen, status="lost"):
        plot.show(dict.fromkeys(range(5000), seen) | {1234: outline})
        counts.append((np.abs(plot.pixels() - lost).max(-1) < 2).sum())
    assert counts[1] > counts[0] + 10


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
