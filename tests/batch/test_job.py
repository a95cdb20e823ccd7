"""When a movie is done again."""

import os
from dataclasses import replace

import pytest
import tifffile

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


@pytest.mark.parametrize("name", ["labels.tif", "notes.txt"])
def test_redoing_a_movie_never_deletes_the_users_work_unasked(job, name):
    (job.folder / name).write_text("a day's corrections")
    assert run_job(job)["outcome"] == "up to date"
    changed = replace(job, options={"max_gap": 3})
    assert f"{name}' was changed or added" in run_job(changed)["error"]
    assert (job.folder / name).read_text() == "a day's corrections"
    assert run_job(replace(changed, overwrite=True))["outcome"] == "done"


def test_seeds_with_nothing_painted_do_not_start_a_search(job, walker_sample):
    tifffile.imwrite(job.seeds, 0 * walker_sample.truth[0])
    assert "Nothing is painted in" in run_job(job)["error"]


def test_blank_frames_are_reported_as_doubtful(job, walker_sample):
    images = walker_sample.images[:12].copy()
    images[5:9] = 0
    tifffile.imwrite(job.movie, images)
    assert int(run_job(job)["frames_to_check"].split()[0]) in range(5, 9)
