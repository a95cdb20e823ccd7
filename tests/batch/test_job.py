"""When a movie is done again."""

import os
import shutil
from dataclasses import replace

import pytest
import tifffile

import napari_shape_dynamics as nsd
from napari_shape_dynamics import io
from napari_shape_dynamics.batch.job import Job, run_job


@pytest.fixture
def job(tmp_path, walker_sample, walker_model):
    """A job that has been done once."""
    movie, seeds, model = tmp_path / "a.tif", tmp_path / "a_seeds.tif", tmp_path / "model.npz"
    tifffile.imwrite(movie, walker_sample.images[:5])
    tifffile.imwrite(seeds, walker_sample.truth[0])
    walker_model.save(model)
    job = Job(
        movie,
        seeds,
        tmp_path / "out" / "a",
        model,
        walker_model.fingerprint,
        {"cores": 1},
        ("tiff",),
        False,
    )
    assert run_job(job)["outcome"] == "done"
    return job


def test_new_dates_or_cores_are_no_change(job):
    os.utime(job.movie, (0, 0))
    row = run_job(replace(job, options={"cores": 2}))
    assert (row["outcome"], row["frames"], row["objects"]) == ("up to date", 5, 1)


def test_each_kind_of_change_redoes_the_movie(job, walker_sample, walker_model):
    def outcomes():
        return [run_job(job)["outcome"] for _ in range(2)]

    tifffile.imwrite(job.movie, walker_sample.images[:5] // 2)
    assert outcomes() == ["done", "up to date"]
    tifffile.imwrite(job.seeds, 2 * walker_sample.truth[0])
    assert outcomes() == ["done", "up to date"]
    job = replace(job, options={"max_gap": 3})
    assert outcomes() == ["done", "up to date"]
    (job.folder / "labels.tif").unlink()
    assert outcomes() == ["done", "up to date"]
    other = walker_model.rename_modes({walker_model.modes[0]: "other"})
    other.save(job.model, overwrite=True)
    assert "changed after the batch started" in run_job(replace(job, overwrite=True))["error"]
    job = replace(job, fingerprint=other.fingerprint)
    assert outcomes() == ["done", "up to date"]


@pytest.mark.parametrize("name", ["labels.tif", "notes.tif"])
def test_redoing_a_movie_never_deletes_the_users_work_unasked(job, name, walker_sample):
    tifffile.imwrite(job.folder / name, 7 * walker_sample.truth[:5], compression="zlib")
    assert run_job(job)["outcome"] == "up to date"
    changed = replace(job, options={"max_gap": 3})
    assert f"{name}' was changed or added" in run_job(changed)["error"]
    assert tifffile.imread(job.folder / name).max() == 7
    assert run_job(replace(changed, overwrite=True))["outcome"] == "done"


def test_seeds_with_nothing_painted_do_not_start_a_search(job, walker_sample):
    tifffile.imwrite(job.seeds, 0 * walker_sample.truth[0])
    assert "Nothing is painted in" in run_job(job)["error"]


def test_blank_frames_are_reported_as_doubtful(job, walker_sample):
    images = walker_sample.images[:12].copy()
    images[5:9] = 0
    tifffile.imwrite(job.movie, images)
    assert int(run_job(job)["frames_to_check"].split()[0]) in range(5, 9)


@pytest.fixture
def kept(job):
    """A job that has been done once, and has saved its result."""
    job = replace(job, formats=("result", "tiff", "table"))
    assert run_job(job)["outcome"] == "done"
    return job


@pytest.mark.parametrize(
    ("name", "outcome"), [("labels.tif", "exported"), ("table.csv", "exported"), ("result.npz", "done")]
)
def test_a_cut_output_is_written_again(kept, name, outcome):
    whole = (kept.folder / name).read_bytes()
    (kept.folder / name).write_bytes(whole[: len(whole) * 2 // 3].rstrip())
    assert [run_job(kept)["outcome"] for _ in range(2)] == [outcome, "up to date"]
    assert (kept.folder / name).stat().st_size == len(whole)


def test_outputs_follow_a_corrected_result_which_is_never_redone_unasked(kept):
    result = nsd.load_result(kept.folder / "result.npz")
    result.correct(1, 3, None)
    nsd.write(result, kept.folder / "result.npz", overwrite=True)
    assert [run_job(kept)["outcome"] for _ in range(2)] == ["exported", "up to date"]
    assert tifffile.imread(kept.folder / "labels.tif").any((1, 2)).tolist() == [True, True, True, False, True]
    assert "result.npz' was changed" in run_job(replace(kept, options={"max_gap": 3}))["error"]


def test_a_copied_project_uses_its_own_movie(kept, tmp_path_factory):
    copy = shutil.copytree(kept.movie.parent, tmp_path_factory.mktemp("elsewhere") / "copy")
    assert nsd.load_result(copy / "out" / "a" / "result.npz").movie.path == str(copy / "a.tif")


def test_every_file_of_a_set_counts(job, walker_sample, split_ome):
    paths = split_ome(job.movie.parent, walker_sample.images[:5])
    job = replace(job, movie=paths[0])
    assert run_job(job)["frames"] == 5
    last = walker_sample.images[:5].copy()
    last[4] //= 2
    split_ome(job.movie.parent, last)
    assert [run_job(job)["outcome"] for _ in range(2)] == ["done", "up to date"]


def test_a_movie_that_fails_at_the_end_is_not_tracked_again(job, monkeypatch):
    def full(*given):
        raise OSError("No space left on device")

    job = replace(job, options={"max_gap": 3})
    with monkeypatch.context() as patch:
        patch.setattr(io, "write_outputs", full)
        assert "the next batch goes on from there" in run_job(job)["error"]
    monkeypatch.setattr(nsd.Run, "over", None)
    assert run_job(job)["outcome"] == "done"
    assert tifffile.imread(job.folder / "labels.tif").any((1, 2)).all()
    assert not list(job.folder.parent.glob(".unfinished/*"))
