import dask.array as da
import numpy as np
import pytest
import zarr
from napari.layers import Image, Labels, Points

from napari_shape_dynamics.data import limits
from napari_shape_dynamics.data.movie import as_labels, as_movie, as_training_pair
from napari_shape_dynamics.errors import InputError


def numbered(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def square(*shape, label=1, dtype=np.uint8):
    labels = np.zeros(shape, dtype)
    labels[..., 4:8, 10:16] = label
    return labels


class Counted:
    """An array that counts the values that are read from it."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.read = array, array.shape, array.dtype, 0

    def __getitem__(self, index):
        self.read += self.array[index].size
        return self.array[index]


@pytest.mark.parametrize(
    ("images", "labels", "axes"),
    [
        ((3, 20, 30), (3, 20, 30), "TYX"),
        ((4, 20, 30), (4, 20, 30), "TYX"),
        ((3, 20, 30, 3), (3, 20, 30), "TYXC"),
        ((3, 3, 20, 30), (3, 20, 30), "TCYX"),
        ((6, 20, 30, 12), (6, 20, 30), "TYXC"),
        ((2, 6, 20, 30), (6, 20, 30), "CTYX"),
        ((7, 5, 20, 30), (7, 5, 20, 30), "TZYX"),
        ((7, 3, 20, 30), (7, 3, 20, 30), "TZYX"),
        ((7, 2, 5, 20, 30), (7, 5, 20, 30), "TCZYX"),
        ((7, 5, 2, 20, 30), (7, 5, 20, 30), "TZCYX"),
        ((7, 5, 20, 30, 2), (7, 5, 20, 30), "TZYXC"),
        ((20, 30), (20, 30), "YX"),
        ((20, 30, 3), (20, 30), "YXC"),
        ((3, 20, 30), (20, 30), "CYX"),
    ],
)
def test_the_labels_settle_the_axes(images, labels, axes):
    painted, movie = as_training_pair(square(*labels), numbered(*images))
    assert movie.axes == axes
    assert movie.label_shape == labels
    assert (len(painted), painted.shape) == (len(movie), movie.shape)


@pytest.mark.parametrize(
    "shape", [(6, 1, 20, 30), (6, 20, 30, 1), (1, 6, 20, 30), (6, 1, 1, 20, 30), (1, 1, 6, 1, 20, 30)]
)
def test_singleton_axes_change_nothing(shape):
    images = numbered(*shape)
    for movie in as_movie(images, ndim=2), as_training_pair(square(6, 20, 30), images)[1]:
        assert (len(movie), movie.shape, movie.channels) == (6, (20, 30), 1)
        assert np.array_equal(movie.frame(2)[0], images.squeeze()[2])


def test_planes_or_channels_is_asked_and_not_guessed():
    images = numbered(7, 5, 20, 30)
    with pytest.raises(InputError, match="TZYX or TCYX"):
        as_movie(images)
    assert as_movie(images, ndim=2).channels == 5
    assert as_movie(images, ndim=3).shape == as_movie(images, like=(5, 20, 30)).shape == (5, 20, 30)


def test_axes_override_and_the_output_keeps_their_order():
    images = numbered(30, 2, 20, 6)
    movie = as_movie(images, axes="xcyt")
    assert np.array_equal(movie.frame(4), images[..., 4].transpose(1, 2, 0))
    out = np.zeros(movie.label_shape, int)
    out[movie.index(4, (slice(1, 3), slice(5, 8)))] = movie.arranged(np.ones((2, 3)))
    assert out.shape == (30, 20, 6)
    assert out[5:8, 1:3, 4].sum() == out.sum() == 6
    assert as_labels(out, like=movie).objects(4)[1].box == (slice(1, 3), slice(5, 8))


@pytest.mark.parametrize("axes", ["TY", "TTX", "TYQ", "TZX", "TYXC", "_YX"])
def test_wrong_axes_are_refused(axes):
    with pytest.raises(InputError, match=r"do not fit 'images', which has shape \(6, 20, 30\)"):
        as_movie(numbered(6, 20, 30), axes=axes)


def test_alpha_is_dropped_but_a_fourth_channel_is_not():
    images = np.random.default_rng(0).integers(0, 255, (2, 20, 30, 4), np.uint8)
    assert as_movie(images).frame(0).shape == (4, 20, 30)
    images[..., 3] = 255
    assert np.array_equal(as_movie(images).frame(1), np.moveaxis(images[1, ..., :3], -1, 0))


def test_a_frame_of_an_array_is_a_view_and_in_native_byte_order():
    images = numbered(3, 20, 30, 3)
    assert np.shares_memory(as_movie(images).frame(1), images)
    swapped = as_movie(images.astype(">f4")).frame(1)
    assert swapped.dtype.isnative
    assert np.array_equal(swapped, as_movie(images).frame(1))


@pytest.mark.parametrize("wrap", [da.from_array, zarr.array, list])
def test_other_kinds_of_array_give_the_same_frames(wrap):
    images = numbered(5, 20, 30)
    assert np.array_equal(as_movie(wrap(images)).frame(3)[0], images[3])


def test_ten_thousand_lazy_frames_are_read_one_at_a_time():
    images = Counted(np.broadcast_to(np.uint8(7), (10_000, 1024, 1024)))
    movie = as_movie(images)
    assert images.read == 0
    movie.frame(9_999)
    assert images.read == 1024 * 1024


def test_multiscale_is_read_at_full_resolution_unless_a_level_is_picked():
    full = numbered(3, 40, 60)
    pyramid = [full, full[:, ::2, ::2]]
    for data in pyramid, Image(pyramid), Image(pyramid).data:
        assert as_movie(data).shape == (40, 60)
        coarse = as_movie(data, level=1)
        assert (coarse.shape, coarse.spacing) == ((20, 30), (2, 2))
    with pytest.raises(InputError, match="no level 2"):
        as_movie(pyramid, level=2)


def test_a_layer_gives_its_axes_and_calibration():
    layer = Image(numbered(6, 5, 20, 30), scale=(30, 2, 500, 500), translate=(0, 1e4, 7, 9), name="stack")
    layer.axis_labels, layer.units = ("time", "z", "y", "x"), ("min", "um", "nm", "nm")
    movie = as_movie(layer)
    assert (movie.name, movie.axes, movie.spacing, movie.unit) == (
        "stack",
        "TZYX",
        (2000, 500, 500),
        "nanometer",
    )
    assert (movie.pixel_um, movie.interval, movie.interval_s) == (1e-3, 30, 1800)


def test_an_affine_counts_towards_the_spacing():
    turned = np.array([[0, -3, 5], [2, 0, 1], [0, 0, 1]])
    assert as_movie(Image(numbered(6, 20, 30), scale=(1, 0.5, 1), affine=turned)).spacing == (1, 3)


def test_an_rgb_layer_says_that_it_is():
    movie = as_movie(Image(np.zeros((3, 20, 30, 3), np.uint8), rgb=True))
    assert (movie.axes, movie.transform.shape) == ("TYXC", (4, 4))


def test_labels_and_images_share_whichever_calibration_there_is():
    calibrated = {"scale": (1, 0.5, 0.5), "units": ("s", "um", "um")}
    for pair in (
        as_training_pair(square(3, 20, 30), Image(numbered(3, 20, 30), **calibrated)),
        as_training_pair(Labels(square(3, 20, 30), **calibrated), numbered(3, 20, 30)),
    ):
        assert [(m.spacing, m.unit, m.interval_s) for m in pair] == [((0.5, 0.5), "micrometer", 1)] * 2


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (Labels(square(4, 20, 30), name="cells"), "'cells' has 4 frames.*'movie' has 6"),
        (Labels(square(6, 20, 31), name="cells"), r"'cells'.*\(6, 20, 31\).*'movie'.*\(6, 20, 30\)"),
        (
            Labels(square(6, 20, 30), name="cells", scale=(1, 2, 2)),
            r"'cells' \(scale \[1.0, 2.0, 2.0\].*'movie'",
        ),
        (
            Labels(square(6, 20, 30), name="cells", translate=(0, 0, 1)),
            r"translate \[0.0, 0.0, 1.0\].*'movie'",
        ),
        (Labels(square(6, 20, 30), name="cells", translate=(2, 0, 0)), "same grid"),
        (Labels(square(6, 20, 30), name="cells", rotate=10), r"'cells' \(matrix"),
    ],
)
def test_labels_on_another_grid_are_refused(labels, words):
    with pytest.raises(InputError, match=words):
        as_training_pair(labels, Image(numbered(6, 20, 30), name="movie"))


def test_a_labels_layer_with_the_channels_of_its_image_may_be_painted_in_any():
    image = Image(numbered(6, 3, 20, 30), axis_labels=("t", "c", "y", "x"), scale=(1, 1, 2, 2))
    painted = np.zeros((6, 3, 20, 30), np.uint8)
    painted[2, 1], painted[2, 2, 12:15, 3:6] = square(20, 30, label=5), 9
    labels, movie = as_training_pair(Labels(painted, scale=(1, 1, 2, 2)), image)
    assert movie.channels == 3
    assert list(labels.objects(2)) == [5, 9]


@pytest.mark.parametrize(
    ("label", "dtype"),
    [
        (1, bool),
        (300, np.uint16),
        (70_000, np.int32),
        (2**40, np.int64),
        (2**63 + 1, np.uint64),
        (70_000, np.float32),
    ],
)
def test_ids_are_kept(label, dtype):
    ((found, patch),) = as_labels(square(2, 20, 30, label=label, dtype=dtype)).objects(1).items()
    assert (found, type(found)) == (label, int)
    assert patch.box == (slice(4, 8), slice(10, 16))
    assert patch.mask.all()


@pytest.mark.parametrize(("value", "words"), [(0.5, "value 0.5"), (np.nan, "value nan"), (-1, "id -1")])
def test_values_that_are_not_ids_are_refused(value, words):
    with pytest.raises(InputError, match=f"Frame 1 of 'labels' has the {words}"):
        as_labels(square(2, 20, 30, label=value, dtype=float)).objects(1)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (None, "not a picture"),
        (np.zeros(5), "not a picture"),
        (np.zeros((0, 20, 30)), "not a picture"),
        (np.zeros((20, 30), complex), "not a picture"),
        ("movie.tif", "Open it first"),
        (Points(name="spots"), "'spots' has no pixels"),
        ([np.zeros((20, 30)), np.zeros((20, 31))], "differ in size"),
    ],
)
def test_what_is_not_a_movie_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        as_movie(data)


@pytest.mark.parametrize("spacing", [(1, 2, 3), 0, (1, -1), (1, np.nan), "wide"])
def test_wrong_spacing_is_refused(spacing):
    with pytest.raises(InputError, match="one for each of Y, X"):
        as_movie(numbered(3, 20, 30), spacing=spacing)


def test_too_many_objects_are_refused_and_the_limit_itself_is_not():
    ids = np.arange(1, limits.MAX_OBJECTS + 1).reshape(100, -1)
    assert len(as_labels(ids + 10**9).objects(0)) == limits.MAX_OBJECTS
    with pytest.raises(InputError, match="20,001 different ids"):
        as_labels(np.pad(ids, 1, constant_values=10**6)).objects(0)
