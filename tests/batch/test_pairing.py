import numpy as np
import pytest
import tifffile

from benchmarks.vendor_files import write_czi
from napari_shape_dynamics import InputError
from napari_shape_dynamics.batch.pairing import find_movies, find_seeds, movie_names
from napari_shape_dynamics.batch.tasks import find_tasks


def made(folder, *names):
    paths = [folder / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def test_seeds_pair_by_name_and_not_by_prefix(tmp_path):
    movies = made(tmp_path, "a.avi", "a_2.ome.tif", "b1.nii.gz", "c.tif")
    seeds = made(tmp_path / "seeds", "A.png", "a_2_seeds.tif", "b10.png", "c.png", "c-mask.tif")
    assert list(find_seeds([tmp_path / "seeds"], movies).values()) == [
        seeds[:1],
        seeds[1:2],
        [],
        seeds[:2:-1],
    ]


def test_seeds_may_lie_among_the_movies(tmp_path):
    movie, seeds = made(tmp_path, "a.avi", "a_labels.tif")
    assert find_seeds([tmp_path], find_movies([tmp_path], 2)) == {movie: [seeds]}


def test_movies_of_one_name_are_told_apart_by_their_folders(tmp_path):
    movies = made(tmp_path, "p1/movie.tif", "p2/movie.tif", "x.tif", "x.avi")
    seeds = made(tmp_path, "p1/movie_seeds.tif", "seeds/p2_movie.png")
    assert list(movie_names(movies).values()) == ["p1_movie", "p2_movie", "x_tif", "x_avi"]
    assert list(find_seeds(seeds, movies).values()) == [seeds[:1], seeds[1:], [], []]
    with pytest.raises(InputError, match="both be written"):
        find_tasks(movies + made(tmp_path, "p1_movie.avi"), None)


@pytest.mark.parametrize(
    ("shape", "ndim", "frames"),
    [
        ((20, 30), 2, True),
        ((20, 30, 3), 2, True),
        ((6, 20, 30), 2, False),
        ((6, 20, 30), 3, True),
        ((2, 6, 20, 30), 3, False),
    ],
)
def test_a_folder_of_frames_is_one_movie_and_a_folder_of_movies_is_many(tmp_path, shape, ndim, frames):
    paths = [tmp_path / f"cell{number}.tif" for number in (2, 10)]
    for path in paths:
        tifffile.imwrite(path, np.zeros(shape, np.uint8))
    assert find_movies([tmp_path], ndim) == ([tmp_path] if frames else paths)


def test_each_series_is_done_once_and_no_movie_is_passed_over(tmp_path, split_ome):
    pixels = np.zeros((3, 2, 1, 1, 12, 16), np.uint16)
    split_ome(tmp_path, pixels[:, 0, 0, 0])
    write_czi(tmp_path / "plate.czi", pixels, [0, 1, 2])
    made(tmp_path, "other.oib", "notes.txt")
    seeds = made(tmp_path, "plate_well_0_seeds.png", "plate_series1_seeds.png", "cells_t1_seeds.png")
    tasks = find_tasks(find_movies([tmp_path], 2), [tmp_path])
    assert [(task.name, task.series, task.seeds) for task in tasks] == [
        ("cells_t0", None, seeds[2:]),
        ("other.oib", None, []),
        ("plate_well_0", 0, seeds[:1]),
        ("plate_well_1", 1, seeds[1:2]),
    ]


def test_a_folder_of_several_positions_is_a_movie_for_each(tmp_path):
    for s, t in np.ndindex(2, 3):
        tifffile.imwrite(tmp_path / f"run_s{s}_t{t}.tif", np.zeros((12, 16), np.uint8))
    tasks = find_tasks(find_movies([tmp_path], 2), None)
    assert [(task.movie, task.series_name) for task in tasks] == [(tmp_path, f"run_s{s}_t0") for s in (0, 1)]
