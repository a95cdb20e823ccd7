from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.movie import as_movie
from napari_shape_dynamics.plots import Look, pixels
from napari_shape_dynamics.plots.lineage import LEAST_PITCH, LineagePlot, lineage_figure

COLUMNS = ["label", "first", "last", "parent", "end"]
SMALL = pd.DataFrame(
    [
        (1, 0, 9, 0, "divides"),
        (2, 0, 20, 0, "leaves"),
        (3, 10, 39, 1, "lasts"),
        (4, 10, 30, 1, "vanishes"),
        (9, 15, 39, 0, "lasts"),
    ],
    columns=COLUMNS,
)
MOVIE = as_movie(np.zeros((40, 8, 8))).calibrated(interval=5, time_unit="min")


def doubling(founders, generations):
    """Each cell divides after four frames."""
    rows = [(label, 0, 3, 0, "divides") for label in range(1, founders + 1)]
    for label, _, last, _, end in rows:
        ending = "divides" if last + 5 < 4 * generations else "lasts"
        if end == "divides":
            rows += [(len(rows) + n, last + 1, last + 4, label, ending) for n in (1, 2)]
    return pd.DataFrame(rows, columns=COLUMNS)


def test_a_mother_forks_midway_between_her_daughters_in_real_time():
    (axes,) = LineagePlot(SMALL, MOVIE, Look()).figure.axes
    assert axes.get_xlabel() == "time (min)"
    assert [line.tolist() for line in axes.collections[0].get_segments()] == [
        [[0, 0.5], [0, 0.5], [50, 0.5]],
        [[0, 2], [0, 2], [100, 2]],
        [[50, 0.5], [50, 0], [195, 0]],
        [[50, 0.5], [50, 1], [150, 1]],
        [[75, 3], [75, 3], [195, 3]],
    ]
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[75, 3]], [[100, 2]], [[150, 1]]]


@pytest.mark.parametrize("zoom", [1, 2])
def test_a_click_gives_the_label_and_the_frame(zoom):
    plot = LineagePlot(SMALL, MOVIE, Look(400, 300, zoom=zoom), selected=3)
    picture = plot.pixels()
    for label, frame in (1, 4), (2, 20), (3, 25), (4, 12), (9, 39):
        x, y = plot.place(label, frame)
        assert plot.at(x, y + 0.01) == (label, frame)
        assert picture[int(y * len(picture)), int(x * picture.shape[1]), :3].min() < 200
    assert plot.at(*plot.place(2, 21)) == (2, 20)
    assert plot.at(*plot.place(2, 35)) is None


@pytest.mark.parametrize("lineage", [doubling(130, 4), doubling(2, 10)], ids=["many", "large"])
def test_two_thousand_tracks_stay_apart_on_pages_and_each_can_be_found(lineage):
    look, labels = Look(400, 300), lineage["label"].tolist()[::41]
    pages = [LineagePlot(lineage, MOVIE, look, page=0)]
    pages += [LineagePlot(lineage, MOVIE, look, page=page) for page in range(1, pages[0].pages)]
    for page in pages:
        page.pixels()
    for label, frame in lineage.set_index("label").loc[labels, "last"].items():
        (page,) = [page for page in pages if page.place(label, frame)]
        assert page.at(*page.place(label, frame)) == (label, frame)
    assert LineagePlot(lineage, MOVIE, look, selected=label).page == page.page > 0


def test_a_figure_holds_every_track_or_the_families_asked_for():
    result = SimpleNamespace(lineage=doubling(200, 4), movie=MOVIE)
    figure = lineage_figure(result)
    pixels(figure)
    assert sum(len(axes.collections[0].get_segments()) for axes in figure.axes) == 3000
    assert all(axes.bbox.height / abs(np.diff(axes.get_ylim())) >= LEAST_PITCH for axes in figure.axes)
    (axes,) = lineage_figure(result, [201]).axes
    assert len(axes.collections[0].get_segments()) == 15 and axes.get_yticklabels()[0].get_text() == "1"
    with pytest.raises(nsd.InputError, match="no label 5000"):
        lineage_figure(result, [5000])


def test_no_tracks_and_a_still_image_can_be_drawn():
    empty = LineagePlot(SMALL[:0], MOVIE, Look())
    assert empty.figure.texts[0].get_text() == "No object was found" and empty.at(0.5, 0.5) is None
    one = pd.DataFrame([(7, 0, 0, 0, "lasts")], columns=COLUMNS)
    still = LineagePlot(one, as_movie(np.zeros((8, 8))), Look())
    still.pixels()
    assert still.at(*still.place(7, 0)) == (7, 0)
