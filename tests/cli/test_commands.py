import shlex
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_shape_dynamics as nsd
from benchmarks.vendor_files import write_czi
from napari_shape_dynamics import io
from napari_shape_dynamics.cli import main
from napari_shape_dynamics.cli.parser import EXAMPLES, build_parser
from napari_shape_dynamics.settings import FitSettings, SegmentSettings


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, walker_sample, walker_model):
    """Runs a command line in a folder with a movie, its labels, a seed and a model."""
    monkeypatch.chdir(tmp_path)
    about = {"axes": "TYX", "unit": "um", "finterval": 2}
    tifffile.imwrite("movie.tif", walker_sample.images[:12], imagej=True, resolution=(2, 2), metadata=about)
    tifffile.imwrite("labels.tif", walker_sample.truth[:12])
    Image.fromarray(walker_sample.truth[0] > 0).save("first.png")
    walker_model.save("model.npz")

    def run(line):
        try:
            code = main(shlex.split(line))
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_fit_with_images_modes_and_settings(run, tmp_path):
    (tmp_path / "modes.csv").write_text("first,last,mode\n0,5,early\n6,11,late\n")
    code, out, _ = run(
        "fit lab*.tif --images movie.tif --modes modes.csv --prior ar-mixture "
        "--no-joint --components 3 --appearance histogram --output new.npz"
    )
    model = nsd.load_model("new.npz")
    assert code == 0
    assert model.describe() in out
    assert (model.modes, model.pixel_um, model.interval_s) == (("early", "late"), 0.5, 2)
    assert model.settings == FitSettings(
        prior="ar-mixture", joint=False, components=3, appearance="histogram"
    )


def test_segment_gives_what_python_gives_and_export_goes_on_from_it(
    run, tmp_path, walker_sample, walker_model
):
    assert run("segment movie.tif --model model.npz --seeds first.png --max-gap 7 --output out")[0] == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "labels.tif",
        "table.csv",
        "lineage.csv",
        "weights.png",
        "result.npz",
    }
    expected = nsd.segment(
        io.read_movie("movie.tif"), walker_model, 255 * (walker_sample.truth[0] > 0), max_gap=7
    )
    assert np.array_equal(tifffile.imread("out/labels.tif"), expected.labels)
    assert io.read_labels("out/labels.tif").spacing == (0.5, 0.5)
    assert run("export out/result.npz --output out --formats zarr video")[0] == 0
    assert np.array_equal(io.read_labels("out/labels.ome.zarr").data, expected.labels)
    assert len(io.read_movie("out/outlines.mp4")) == 12
    assert run("export out/result.npz --output plot.svg")[:2] == (0, "Wrote plot.svg\n")
    described = run("info out/result.npz")[1]
    assert all(
        words in described for words in ("max_gap=7", "1 painted", nsd.__version__, walker_model.fingerprint)
    )


def test_segment_without_a_model_and_with_a_label_movie(run, walker_sample):
    painted = np.zeros_like(walker_sample.truth[:12])
    painted[5] = walker_sample.truth[5]
    tifffile.imwrite("painted.tif", painted)
    assert run("segment movie.tif --seeds painted.tif --output out --formats tiff")[0] == 0
    found = tifffile.imread("out/labels.tif")
    assert np.array_equal(found[5], painted[5])
    assert found[4].any() and found[6].any()


def test_outputs_are_replaced_only_when_asked(run, tmp_path):
    (tmp_path / "table.csv").write_text("mine")
    line = "segment movie.tif --model model.npz --seeds labels.tif --output . --formats table"
    assert run(line)[0] == 1
    assert (tmp_path / "table.csv").read_text() == "mine"
    assert run(f"{line} --overwrite")[0] == 0
    assert (tmp_path / "table.csv").read_text().startswith("label,frame")


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert (
        "0/12" in run("segment movie.tif --model model.npz --seeds first.png --output out --formats tiff")[2]
    )


def test_info(run, walker_model):
    assert walker_model.describe() in run("info model.npz")[1]
    described = run("info movie.tif")[1]
    assert all(words in described for words in ("TYX", "Frames: 12", "0.5 x 0.5 micrometer", "2 second"))
    assert "--axes" in run("info labels.tif")[1]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("", 2, "COMMAND"),
        ("fit labels.tif", 2, "--output"),
        ("fit labels.tif --prior best -o new.npz", 2, "'best'"),
        ("fit labels.tif --order 99 -o new.npz", 1, "order is 99"),
        ("fit labels.tif -o model.npz", 1, "already exists"),
        ("fit labels.tif --images first.png -o new.npz", 1, "has 12 frames"),
        ("fit labels.tif --modes none.csv -o new.npz", 1, "none.csv"),
        ("segment none.tif --model model.npz -o out", 1, "'none.tif' does not exist"),
        ("segment movie.tif --model movie.tif -o out", 1, "not a napari-shape-dynamics model"),
        ("segment movie.tif -o out", 1, "nothing is painted"),
        ("segment movie.tif --model model.npz --axes TZYX -o out", 1, "do not fit"),
        ("segment movie.tif --model model.npz -o first.png", 1, "is a file"),
        ("batch movie.tif --model model.npz -o out --workers 0", 1, "workers is 0"),
        ("batch movie.tif --model model.npz -o out --workers 1 --scheduler here", 2, "not allowed"),
        ("batch movie.tif --model model.npz --seeds none -o out", 1, "do not exist"),
        ("export model.npz -o out.tif", 1, "holds a model"),
        ("info none.npz", 1, "No such file"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(run, tmp_path, line, code, words):
    before = set(tmp_path.iterdir())
    found, out, error = run(line)
    assert (found, out, error.count("\n")) == (code, "", 1)
    assert words in error
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("command", "kind"), [("fit", FitSettings), ("segment", SegmentSettings), ("batch", SegmentSettings)]
)
def test_help_comes_from_the_parameter_model(capsys, command, kind):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    text = "".join(capsys.readouterr().out.split())
    assert all("".join(item.metadata["help"].split()) in text for item in fields(kind))


def test_the_examples_in_the_help_are_valid():
    for command, examples in EXAMPLES.items():
        assert {build_parser().parse_args(example.split()).command for example in examples} == {command}


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "napari_shape_dynamics.cli", "--help"],
        capture_output=True,
        text=True,
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "examples:" in done.stdout
    assert "argparse" in loaded
    assert not loaded & {
        "numba",
        "pandas",
        "scipy",
        "dask",
        "napari",
        "matplotlib",
        "cv2",
        "av",
        "zarr",
        "tifffile",
    }


def test_an_input_is_never_the_output(run, tmp_path):
    assert run("segment movie.tif --model model.npz --seeds labels.tif -o out --formats result")[0] == 0
    (tmp_path / "link.tif").hardlink_to("movie.tif")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for line in [
        "fit labels.tif -o labels.tif",
        "fit labels.tif --images movie.tif -o ./out/../movie.tif",
        "segment movie.tif --model model.npz --seeds labels.tif -o .",
        "export out/result.npz -o link.tif",
        "export out/result.npz -o labels.tif",
        "export out/result.npz -o out --formats result",
    ]:
        for flag in "", " --overwrite":
            code, _, error = run(line + flag)
            assert code == 1 and "would replace the input" in error and "overwrite" not in error
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_an_output_that_cannot_be_written_is_refused_before_any_work(run, monkeypatch):
    monkeypatch.setattr(io, "open_file", None)
    for line in (
        "segment movie.tif --seeds first.png -o movie.tif/out",
        "fit labels.tif -o first.png/model.npz",
    ):
        assert "Cannot write" in run(line)[2]


def test_a_run_that_fails_late_leaves_a_result_to_go_on_from(run, monkeypatch):
    updates = nsd.Run.updates

    def failing(self):
        for update in updates(self):
            if update.frame == 9:
                raise OSError("the drive is gone")
            yield update

    with monkeypatch.context() as patch:
        patch.setattr(nsd.Run, "updates", failing)
        code, _, error = run("segment movie.tif --model model.npz --seeds first.png -o out")
    assert code == 1 and "the drive is gone" in error and "shape-dynamics update" in error
    assert not nsd.load_result("out/result.npz").complete
    assert run("update out/result.npz -o again --formats tiff")[0] == 0
    assert tifffile.imread("again/labels.tif").any((1, 2)).all()


def test_a_series_and_its_calibration_can_be_given_and_changed(run, walker_sample):
    pixels = np.stack([0 * walker_sample.images[:4], walker_sample.images[:4]], 1)[:, :, None, None]
    write_czi("plate.czi", pixels.astype(np.uint16), range(4))
    assert "1: well 1" in run("info plate.czi")[1]
    line = "segment plate.czi --model model.npz --seeds first.png -o out --formats result"
    assert "--series" in run(line)[2]
    assert run(f"{line} --series 1 --spacing 3 --unit nm --interval 5 --time-unit min")[0] == 0
    assert "Pixel size: 3 x 3 nanometer\nFrame interval: 5 minute" in run("info out/result.npz")[1]
    assert run("export out/result.npz -o new.npz --movie plate.czi --spacing 2 --time-unit h")[0] == 0
    movie = nsd.load_result("new.npz").movie
    assert (movie.spacing, movie.unit, movie.interval, movie.series) == ((2, 2), "nanometer", 5 / 60, 1)


def test_measure_reads_modes_from_labels_and_export_corrects_and_plots_them(run, tmp_path):
    assert run("measure labels.tif --images movie.tif --model model.npz --min-bout 3 --output out")[0] == 0
    result = io.load_result("out/result.npz")
    assert result.bouts[["mode", "duration"]].values.tolist() == [["left", 24]] and result.min_bout == 3
    assert "1,left,0,24,24,0,11" in (tmp_path / "out" / "bouts.csv").read_text("utf-8")
    assert run("export out/result.npz --name 1 4 6 limp --output new.npz")[0] == 0
    assert io.load_result("new.npz").table["mode"][4:7].tolist() == ["limp"] * 3
    assert run("export new.npz --column length --label 1 --output length.svg")[0] == 0
    assert "length (µm)" in (tmp_path / "length.svg").read_text("utf-8")
    for wrong, words in (
        ("--column area --output a.csv", "one figure"),
        ("--name a 1 2 b -o a.csv", "numbers"),
    ):
        code, _, error = run(f"export new.npz {wrong}")
        assert code == 1 and words in error
