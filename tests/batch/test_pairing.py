import numpy as np
import pytest
import tifffile

from napari_shape_dynamics import InputError
from napari_shape_dynamics.batch.pairing import find_movies, find_seeds, movie_names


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
        movie_names(movies + made(tmp_path, "p1_movie.avi"))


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
