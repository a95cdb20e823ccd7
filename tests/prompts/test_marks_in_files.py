import numpy as np
import pytest
import tifffile

from napari_shape_dynamics import InputError, io
from napari_shape_dynamics.batch import driver
from napari_shape_dynamics.batch.pairing import find_seeds
from napari_shape_dynamics.cli import main

pytestmark = pytest.mark.filterwarnings("always::napari_shape_dynamics.LesserWayWarning")


@pytest.fixture
def folder(pair, pair_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("movie.tif", pair.images[:5])
    pair_model.save("model.npz")
    return tmp_path


def segmented(*seeds):
    assert main(["segment", "movie.tif", "--model", "model.npz", *seeds, "-o", "out", "--overwrite"]) == 0
    return tifffile.imread("out/labels.tif")


def test_boxes_and_points_on_the_command_line(folder, pair, worst_iou, capsys):
    labels = segmented("--box", "0,6,13,25,32", "--point", "2,40,48")
    assert worst_iou(labels, pair.truth[:5].clip(0, 2)) > 0.85
    assert "shape-dynamics: The outline was found without" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        segmented("--box", "6,13,25,32")
    assert "is not FRAME,Y0,X0,Y1,X1" in capsys.readouterr().err


def test_layers_as_napari_saves_them(folder, pair, worst_iou, capsys):
    from napari_builtins.io import napari_write_points, napari_write_shapes

    points = np.array([(0, 15.2, 22), (0, 40, 50)])
    napari_write_points("points.csv", points, {"properties": {"label": np.array([1, 300])}})
    assert worst_iou(segmented("--seeds", "points.csv"), pair.truth[:5]) > 0.85
    boxes = [np.array([(t, 4, 11), (t, 4, 36), (t, 26, 36), (t, 26, 11)]) for t in range(3)]
    napari_write_shapes("boxes.csv", boxes, {})
    assert (
        main(["fit", "boxes.csv", "--images", "movie.tif", "--appearance", "histogram", "-o", "boxes.npz"])
        == 0
    )
    assert "3 shapes in 1 track" in capsys.readouterr().out


@pytest.mark.parametrize(
    "text, message",
    [
        ("x,y\n1,2\n", "has the columns"),
        ("axis-0;axis-1\n1;2\n", "separated by commas"),
        ("axis-0,axis-1\n1,\n", "Give numbers"),
        ("axis-0,axis-1\n1,two\n", "two"),
        ("axis-0,axis-1,label\n1,2,cell\n", "label 'cell'"),
    ],
)
def test_other_tables_are_refused_by_name(tmp_path, text, message):
    (tmp_path / "marks.csv").write_text(text)
    with pytest.raises(InputError, match=f"marks.csv.*{message}"):
        io.open_seeds(tmp_path / "marks.csv")


def test_a_batch_pairs_points_with_a_movie_that_has_no_labels(tmp_path):
    for name in "a_points.csv", "b.csv", "b.png":
        (tmp_path / name).touch()
    paired = find_seeds([tmp_path], [tmp_path / "a.avi", tmp_path / "b.avi"])
    assert [[path.name for path in own] for own in paired.values()] == [["a_points.csv"], ["b.png"]]


def test_a_batch_looks_for_the_weights_before_it_starts_a_worker(folder, monkeypatch):
    monkeypatch.setattr(driver, "connected", pytest.fail)
    with pytest.raises(InputError, match="nowhere' is not a folder"):
        driver.run_batch("movie.tif", "model.npz", "out", pretrained="on", weights="nowhere")


def test_a_batch_takes_points_as_seeds(folder, pair, worst_iou):
    (folder / "movie_points.csv").write_text("axis-0,axis-1,axis-2,label\n0,15,22,1\n0,40,50,300\n")
    summary = driver.run_batch("movie.tif", "model.npz", "out", seeds="movie_points.csv", workers=1)
    assert list(summary["outcome"]) == ["done"]
    assert worst_iou(tifffile.imread("out/movie/labels.tif"), pair.truth[:5]) > 0.85
