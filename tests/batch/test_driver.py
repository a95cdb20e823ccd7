"""Batches on real schedulers and workers, each in a process of its own on loopback."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
import tifffile

import napari_shape_dynamics as nsd
from benchmarks.vendor_files import write_czi
from napari_shape_dynamics import io
from napari_shape_dynamics.batch import run_batch

MOVIES, FRAMES = 8, 24
BATCH = ["napari_shape_dynamics.cli", "batch", "--formats", "tiff", "table", "result"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, walker_sample, walker_model):
    """Movies, seeds and a model, and what a serial run makes of them."""
    folder = tmp_path_factory.mktemp("lab")
    walker_model.save(folder / "model.npz")
    for name in "movies", "seeds":
        (folder / name).mkdir()
    for n in range(MOVIES):
        movie, seed = folder / "movies" / f"m{n}.tif", walker_sample.truth[n]
        tifffile.imwrite(movie, walker_sample.images[n : n + FRAMES])
        tifffile.imwrite(folder / "seeds" / f"m{n}_seeds.tif", seed)
        io.write_outputs(
            nsd.segment(io.read_movie(movie), walker_model, seed),
            folder / "serial" / f"m{n}",
            ["tiff", "table"],
        )
    return folder


def heed_ctrl_c():
    """The children of a shell's background job would inherit its deafness."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start(lab, tmp_path):
    """Starts a module in a process of its own, which ends with the test."""
    started = []

    def start(*arguments):
        with (tmp_path / f"{len(started)}.log").open("w") as log:
            started.append(
                psutil.Popen(
                    [sys.executable, "-m", *map(str, arguments)],
                    cwd=lab,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    preexec_fn=None if sys.platform == "win32" else heed_ctrl_c,
                )
            )
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for own in (*process.children(recursive=True), process):
                own.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def published(lab, output):
    """The movies that have a folder. Each folder is whole, and the same as in the serial run."""
    folders = sorted(output.glob("m?"))
    for folder in folders:
        serial = lab / "serial" / folder.name
        assert {path.name for path in folder.iterdir()} == {
            "labels.tif",
            "table.csv",
            "result.npz",
            "run.json",
        }
        assert np.array_equal(tifffile.imread(folder / "labels.tif"), tifffile.imread(serial / "labels.tif"))
        assert (folder / "table.csv").read_bytes() == (serial / "table.csv").read_bytes()
        assert io.load_result(folder / "result.npz").complete
    return [folder.name for folder in folders]


def test_killing_a_worker_and_then_the_driver_loses_nothing(lab, start, tmp_path):
    contact, output = tmp_path / "scheduler.json", tmp_path / "out"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("distributed.cli.dask_scheduler", *loopback, "--port", 0, "--scheduler-file", contact)
    wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    worker = ["distributed.cli.dask_worker", address, *loopback, "--nthreads", 1, "--no-nanny"]
    victim, _ = start(*worker, "--local-directory", tmp_path), start(*worker, "--local-directory", tmp_path)
    command = [
        *BATCH,
        "--model",
        "model.npz",
        "--seeds",
        "seeds",
        "--output",
        output,
        "--scheduler",
        address,
        "movies",
    ]
    driver = start(*command)

    def held_by_victim():
        """The movie that the victim is at. It stays stopped if there is one."""
        victim.suspend()
        names = [file.path[-2:] for file in victim.open_files() if ".locks" in file.path]
        if not (names := [name for name in names if not (output / name).exists()]):
            victim.resume()
        return names

    wait_for(lambda: list(output.glob(".locks/m?")))
    (dropped,) = wait_for(held_by_victim)
    victim.kill()
    wait_for(lambda: len(list(output.glob("m?"))) >= 2)
    driver.kill()
    driver.wait()
    before = published(lab, output)
    assert len(before) < MOVIES

    assert start(*command).wait(180) == 0
    summary = pd.read_csv(output / "summary.csv", index_col="name")
    assert published(lab, output) == list(summary.index) == [f"m{n}" for n in range(MOVIES)]
    assert set(summary.loc[before, "outcome"]) == {"up to date"}
    assert summary.loc[dropped, "frames"] == FRAMES
    assert not list(output.rglob("*.partial"))


def test_a_local_cluster_stays_on_loopback_and_bad_movies_do_not_stop_the_rest(lab, start, tmp_path):
    (tmp_path / "m5.tif").write_bytes((lab / "movies" / "m5.tif").read_bytes()[:5000])
    (tmp_path / "=unseeded.tif").write_bytes((lab / "movies" / "m5.tif").read_bytes())
    movies, output = (
        [tmp_path / "m5.tif", "movies/m0.tif", tmp_path / "=unseeded.tif", "movies/m1.tif"],
        tmp_path / "out",
    )
    driver = start(
        *BATCH, "--model", "model.npz", "--seeds", "seeds", "--output", output, "--workers", 2, *movies
    )
    wait_for(lambda: (output / ".locks" / "m0").exists())
    sockets = [
        socket
        for process in (driver, *driver.children(recursive=True))
        for socket in process.net_connections()
    ]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
    assert driver.wait(180) == 1
    assert published(lab, output) == ["m0", "m1"]
    summary = pd.read_csv(output / "summary.csv", index_col="name")
    assert summary["outcome"].to_dict() == {
        "m5": "failed",
        "m0": "done",
        "'=unseeded": "failed",
        "m1": "done",
    }
    assert "m5.tif" in summary.loc["m5", "error"]
    assert (tmp_path / "0.log").read_text().count("\n") == 4  # two failures, the counts, and the error


@pytest.mark.skipif(sys.platform == "win32", reason="signals are sent as on POSIX")
def test_ctrl_c_ends_a_batch_with_one_line(lab, start, tmp_path):
    output = tmp_path / "out"
    driver = start(*BATCH, "--model", "model.npz", "--output", output, "--workers", 1, "movies")
    wait_for(lambda: (output / ".locks" / "m0").exists())
    workers = driver.children(recursive=True)
    for process in *workers, driver:
        process.send_signal(signal.SIGINT)
    assert driver.wait(180) == 130
    assert (tmp_path / "0.log").read_text() == "shape-dynamics: interrupted\n"
    assert pd.read_csv(output / "summary.csv")["outcome"].iloc[-1] == "not run"


def test_a_summary_of_someone_elses_is_kept(lab, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(nsd.InputError, match="already exists"):
        run_batch(lab / "movies", lab / "model.npz", tmp_path)


def test_series_unreadable_files_and_a_locked_summary(lab, tmp_path, walker_sample):
    pixels = np.stack([walker_sample.images[n : n + 4] for n in (0, 5)], 1)[:, :, None, None]
    write_czi(tmp_path / "plate.czi", pixels.astype(np.uint16), range(4))
    write_czi(
        tmp_path / "plate_seeds.czi", walker_sample.truth[None, (0, 5), None, None].astype(np.uint16), [0]
    )
    (tmp_path / "other.oib").write_text("a format that is not read")
    (tmp_path / "out" / ".locks").mkdir(parents=True)
    (tmp_path / "out" / "summary.csv" / "held").mkdir(parents=True)  # no file can take its place
    options = {"seeds": [tmp_path], "workers": 1, "formats": ["table"], "interval": 3, "time_unit": "min"}
    summary = run_batch([tmp_path], lab / "model.npz", tmp_path / "out", **options)
    assert summary["outcome"].tolist() == ["failed", "done", "done"]
    assert "not in a format that can be read" in summary["error"][0]
    assert pd.read_csv(tmp_path / "out" / "summary-latest.csv")["series_name"][2] == "well 1"
    table = pd.read_csv(tmp_path / "out" / "plate_well_1" / "table.csv")
    assert table["time"].tolist() == [0, 3, 6, 9]
    assert table["area"][0] == np.count_nonzero(walker_sample.truth[5]) / 4


def test_a_script_without_a_guard_ends_in_one_line(lab, tmp_path):
    call = f"run_batch(['movies'], 'model.npz', {str(tmp_path / 'out')!r}, workers=2)"
    (tmp_path / "script.py").write_text(f"from napari_shape_dynamics.batch import run_batch\n{call}\n")
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], cwd=lab, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert '__name__ == "__main__"' in line


def test_objects_and_bouts_of_all_movies_are_joined_also_when_some_are_up_to_date(lab, tmp_path):
    def batch(*names):
        movies = [lab / "movies" / f"{name}.tif" for name in names]
        return run_batch(
            movies, lab / "model.npz", tmp_path, seeds=lab / "seeds", workers=1, formats=["result"]
        )

    (tmp_path / "bouts.csv").write_text("mine")
    with pytest.raises(nsd.InputError, match=r"bouts\.csv"):
        batch("m0")
    (tmp_path / "bouts.csv").unlink()
    batch("m0")
    assert batch("m0", "m1")["outcome"].tolist() == ["up to date", "done"]
    for name, file in ("summary", "object_summary.csv"), ("bouts", "bouts.csv"):
        parts = [getattr(io.load_result(tmp_path / own / "result.npz"), name) for own in ("m0", "m1")]
        joined = pd.read_csv(tmp_path / file)
        assert joined.pop("name").tolist() == ["m0"] * len(parts[0]) + ["m1"] * len(parts[1])
        pd.testing.assert_frame_equal(joined, pd.concat(parts, ignore_index=True), check_dtype=False)
