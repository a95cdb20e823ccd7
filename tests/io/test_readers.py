import zipfile
from fractions import Fraction

import av
import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from napari_shape_dynamics import InputError, io
from napari_shape_dynamics.data.seeds import as_seeded_movie
from napari_shape_dynamics.io.readers import video


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def frames(movie):
    return np.stack([movie.frame(t) for t in range(len(movie))])


def calibration(movie):
    return movie.spacing, movie.unit, movie.interval, movie.time_unit


def write_video(path, pictures, codec, layout="yuv420p", **options):
    with av.open(
        str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}
    ) as container:
        stream = container.add_stream(codec, 25, options=options)
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = *pictures[0].shape[:2], layout
        for picture in pictures:
            given = "rgb24" if picture.ndim == 3 else "gray16le" if picture.itemsize == 2 else "gray"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format=given)))
        container.mux(stream.encode())


def moving_bar(count=40):
    """Frame t is bright at column 2 t."""
    pictures = np.full((count, 32, 96), 40, np.uint8)
    for t, picture in enumerate(pictures):
        picture[:, 2 * t : 2 * t + 2] = 220
    return pictures


TIFFS = {
    "plain": {"metadata": None},
    "shaped": {},
    "lzw": {"compression": "lzw", "metadata": None},
    "big-endian": {"byteorder": ">"},
    "big-endian lzw": {"byteorder": ">", "compression": "lzw"},
    "tiled bigtiff": {"bigtiff": True, "tile": (16, 16)},
    "imagej": {"imagej": True, "metadata": {"axes": "TYX"}},
    "imagej slices": {"imagej": True, "metadata": {"axes": "ZYX"}},
    "imagej channels": {"imagej": True},
    "imagej with one page listed": {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}},
    "ome": {"ome": True, "metadata": {"axes": "TYX"}},
    "ome zlib": {"ome": True, "compression": "zlib", "metadata": {"axes": "TYX"}},
}


@pytest.mark.parametrize("kind", TIFFS)
def test_tiff_is_read_and_a_cut_one_is_refused(tmp_path, kind):
    pixels, path = noise(10, 20, 30), tmp_path / "movie.tif"
    tifffile.imwrite(path, pixels, **TIFFS[kind])
    movie = io.read_movie(path)
    assert (movie.axes, movie.unit) == ("TYX", None)
    assert np.array_equal(frames(movie)[:, 0], pixels)
    whole = path.read_bytes()
    for share in 0, 0.01, 0.3, 0.6, 0.8:
        (tmp_path / "cut.tif").write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=r"cut\.tif"):
            io.read_movie(tmp_path / "cut.tif")


def test_imagej_axes_and_calibration(tmp_path):
    pixels = noise(3, 4, 2, 20, 30)
    about = {"axes": "TZCYX", "unit": "\\u00B5m", "spacing": 2.5, "finterval": 3, "tunit": "min"}
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, resolution=(1 / 0.3, 1 / 0.4), metadata=about)
    movie = io.read_movie(tmp_path / "a.tif")
    assert calibration(movie) == ((2.5, 0.4, 0.3), "micrometer", 3, "minute")
    assert np.array_equal(frames(movie), pixels.swapaxes(1, 2))


def test_ome_axes_and_calibration(tmp_path):
    pixels = noise(2, 3, 4, 20, 30)
    about = {"axes": "CTZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 800}
    about |= {"PhysicalSizeZUnit": "nm", "TimeIncrement": 40, "TimeIncrementUnit": "ms"}
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, photometric="minisblack", metadata=about)
    movie = io.read_movie(tmp_path / "a.ome.tif")
    assert calibration(movie) == ((0.8, 0.5, 0.5), "micrometer", 40, "millisecond")
    assert np.array_equal(frames(movie), pixels.swapaxes(0, 1))


@pytest.mark.parametrize(
    ("density", "unit", "expected"),
    [(20_000, "centimeter", (0.5, "micrometer")), (72, "inch", (1, None)), (28.35, "centimeter", (1, None))],
)
def test_a_printing_size_is_not_a_calibration(tmp_path, density, unit, expected):
    tifffile.imwrite(tmp_path / "a.tif", noise(20, 30), resolution=(density, density), resolutionunit=unit)
    movie = io.read_movie(tmp_path / "a.tif")
    assert (movie.spacing[0], movie.unit) == expected


def test_a_3d_movie_that_is_tagged_as_planes_and_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((6, 5, 20, 30), np.uint8), imagej=True)
    assert io.read_labels(tmp_path / "a.tif").axes == "TZYX"
    assert io.read_movie(tmp_path / "a.tif").axes == "TCYX"
    assert as_seeded_movie(io.open_file(tmp_path / "a.tif"), {0: np.ones((5, 20, 30))})[0].axes == "TZYX"


def test_three_frames_that_were_saved_as_colour_planes(tmp_path):
    pixels = noise(3, 20, 30)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", planarconfig="separate")
    assert np.array_equal(frames(io.read_labels(tmp_path / "a.tif")), pixels)


def test_a_tiff_that_was_appended_to(tmp_path):
    pixels = noise(5, 20, 30, 3, dtype=np.uint8)
    for frame in pixels:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    assert np.array_equal(io.read_movie(tmp_path / "a.tif").data, pixels)
    tifffile.imwrite(tmp_path / "a.tif", pixels[0, 1:], append=True)
    with pytest.raises(InputError, match=r"a\.tif.*\(20, 30, 3\) and \(19, 30, 3\)"):
        io.read_movie(tmp_path / "a.tif")


def test_the_lazy_array_slices_as_numpy_does(tmp_path):
    pixels = noise(4, 5, 20, 30)
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression="zlib")
    data = io.open_file(tmp_path / "a.tif").data
    for index in np.s_[-1], np.s_[1:3, 2], np.s_[::-2, 1:, 5], np.s_[..., 3:9], np.s_[2, 3, 4, 5], np.s_[2:2]:
        assert np.array_equal(data[index], pixels[index])
    with pytest.raises(IndexError):
        data[4]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_folder_or_zip_of_numbered_frames(tmp_path, suffix):
    pixels, folder = noise(12, 20, 30), tmp_path / "unpacked" / "frames"
    folder.mkdir(parents=True)
    (folder.parent / "__MACOSX").mkdir()
    for t, frame in enumerate(pixels, 5):
        Image.fromarray(frame).save(folder / f"t{t}{suffix}")
    for stray in ".DS_Store", f"._t5{suffix}", "Thumbs.db", "notes 1.txt", f"preview{suffix}":
        (folder / stray).write_text("not a frame")
    with zipfile.ZipFile(tmp_path / "frames.zip", "w") as archive:
        for path in folder.parent.rglob("*"):
            archive.write(path, path.relative_to(folder.parent))
    for path in folder, folder.parent, tmp_path / "frames.zip":
        assert np.array_equal(frames(io.read_movie(path))[:, 0], pixels)


def test_a_folder_of_stacks_is_a_3d_movie(tmp_path):
    pixels = noise(2, 5, 20, 30)
    for t, stack in enumerate(pixels):
        about = {"axes": "ZYX", "unit": "um", "spacing": 3}
        tifffile.imwrite(tmp_path / f"t{t:03}.tif", stack, imagej=True, metadata=about)
    movie = io.read_movie(tmp_path)
    assert (movie.axes, movie.spacing) == ("TZYX", (3, 1, 1))
    assert np.array_equal(movie.data, pixels)


def test_a_bad_frame_is_named(tmp_path):
    for t in range(3):
        Image.fromarray(noise(20, 30)).save(tmp_path / f"{t}.png")
    (tmp_path / "1.png").write_bytes((tmp_path / "1.png").read_bytes()[:200])
    with pytest.raises(InputError, match=r"1\.png.*truncated"):
        frames(io.read_movie(tmp_path))
    Image.fromarray(noise(21, 30)).save(tmp_path / "2.png")
    with pytest.raises(InputError, match=r"2\.png' has shape \(21, 30\) and '0\.png' has \(20, 30\)"):
        io.read_movie(tmp_path)


@pytest.mark.parametrize("names", [["t1", "t2", "mask1", "mask2"], ["t1_s1", "t1_s2", "t2_s1", "t2_s2"]])
def test_two_series_in_one_folder_are_not_interleaved(tmp_path, names):
    for name in names:
        Image.fromarray(noise(20, 30)).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="several series"):
        io.read_movie(tmp_path)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_masks_give_the_same_objects_however_they_were_saved(tmp_path, mode):
    ids = np.zeros((20, 30), np.uint8)
    ids[2:6, 3:9] = 1
    if mode in ("1", "L"):
        picture = Image.fromarray(ids * 255).convert(mode)
    else:
        ids[6:9, 3:9], ids[12:15, 20:25] = 2, 3
        picture = Image.fromarray(ids)
        picture.putpalette([0, 0, 0, 0, 0, 255, 255, 255, 255, 128, 0, 0])
        picture = picture.convert(mode)
    for t in range(2):
        picture.save(tmp_path / f"{t}.png")
    for path in tmp_path, tmp_path / "0.png":
        found = io.read_labels(path).frame(0)
        assert np.array_equal(found > 0, ids > 0)
        assert (
            len(np.unique(found)) == len(np.unique(ids)) == len(set(zip(found.flat, ids.flat, strict=True)))
        )


VIDEOS = {
    "mjpeg.avi": ("mjpeg", "yuvj420p", {"qmax": "2"}),
    "reordered.avi": ("mpeg4", "yuv420p", {"bf": "2", "g": "9", "qmax": "2"}),
    "h264.avi": ("h264", "yuv420p", {"g": "9", "crf": "10"}),
    "h264.mp4": ("h264", "yuv420p", {"g": "9", "crf": "10"}),
    "open groups.mp4": ("h264", "yuv420p", {"g": "9", "crf": "10", "x264-params": "open-gop=1:b-adapt=0"}),
    "h264.mkv": ("h264", "yuv420p", {"g": "9", "crf": "10"}),
}


@pytest.mark.parametrize("name", VIDEOS)
def test_any_frame_of_a_video_can_be_read_and_a_cut_one_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(video, "CACHE_BYTES", 0)
    pictures, (codec, layout, options) = moving_bar(), VIDEOS[name]
    write_video(tmp_path / name, pictures, codec, layout, **options)
    movie = io.read_movie(tmp_path / name)
    assert (movie.axes, len(movie), movie.interval_s) == ("TYX", 40, 0.04)
    for t in [*range(39, -1, -1), *np.random.default_rng(0).permutation(40)]:
        error = np.abs(movie.frame(t)[0].astype(int) - pictures[t])
        assert error.max() < 60
        assert error.mean() < 2
    whole = (tmp_path / name).read_bytes()
    (tmp_path / f"cut {name}").write_bytes(whole[: len(whole) * 4 // 5])
    with pytest.raises(InputError, match=f"cut {name}"):
        io.read_movie(tmp_path / f"cut {name}")


def test_video_keeps_colour_and_depth(tmp_path):
    colour, deep = noise(3, 16, 24, 3, dtype=np.uint8), noise(3, 16, 24)
    colour[0] = 0
    write_video(tmp_path / "colour.avi", colour, "ffv1", "bgr0")
    write_video(tmp_path / "deep.mkv", deep, "ffv1", "gray16le")
    assert np.array_equal(io.read_movie(tmp_path / "colour.avi").data, colour)
    assert np.array_equal(io.read_movie(tmp_path / "deep.mkv").data, deep)


def write_frames(path, given, codec="ffv1", stamps=None, prepare=lambda stream: None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25)
        own = stream.codec_context
        own.height, own.width, own.pix_fmt = given[0].height, given[0].width, given[0].format.name
        prepare(stream)
        for t, frame in enumerate(given):
            frame.pts = t if stamps is None else stamps[t]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize("layout", ["gray10le", "gray12le", "gbrp10le", "gbrp12le", "gbrp16le"])
def test_deep_video_has_its_stored_values(tmp_path, layout):
    pixels = noise(3, 16, 24, *[3] * layout.startswith("gbr")) % 1000
    write_frames(tmp_path / "a.mkv", [av.VideoFrame.from_ndarray(p, format=layout) for p in pixels])
    assert np.array_equal(io.read_movie(tmp_path / "a.mkv").data, pixels)


def test_colour_in_one_frame_is_kept_and_a_nearly_whole_file_is_refused(tmp_path):
    pixels = noise(100, 16, 24, 1, dtype=np.uint8).repeat(3, axis=3)
    pixels[7, :4, :4] = 255, 0, 0
    write_video(tmp_path / "a.mkv", pixels, "ffv1", "bgr0")
    assert np.array_equal(io.read_movie(tmp_path / "a.mkv").data, pixels)
    write_video(tmp_path / "a.mp4", pixels, "h264")
    assert io.read_movie(tmp_path / "a.mp4").channels == 3
    whole = (tmp_path / "a.mkv").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) * 99 // 100])
    with pytest.raises(InputError, match="ends before its last frame"):
        io.read_movie(tmp_path / "cut.mkv")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_has_its_own_times_and_pixel_shape(tmp_path, name):
    stamps = [*range(10), *range(10, 47, 4)]
    given = [av.VideoFrame.from_ndarray(p, format="gray").reformat(format="yuv420p") for p in moving_bar(20)]
    write_frames(
        tmp_path / name,
        given,
        "h264",
        stamps,
        lambda s: setattr(s.codec_context, "sample_aspect_ratio", Fraction(2)),
    )
    movie = io.read_movie(tmp_path / name)
    assert movie.frame_times == pytest.approx(np.divide(stamps, 25)) and movie.spacing == (1, 2)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_the_way_round_that_players_show_it(tmp_path, turns, mirrored):
    pixels = noise(2, 16, 24, 3, dtype=np.uint8)
    given = [av.VideoFrame.from_ndarray(p, format="rgb24") for p in pixels]
    write_frames(
        tmp_path / "a.mov", given, "png", None, lambda s: s.set_display_rotation(90 * turns, hflip=mirrored)
    )
    shown = np.rot90(pixels, turns, (1, 2))
    assert np.array_equal(io.read_movie(tmp_path / "a.mov").data, shown[:, :, ::-1] if mirrored else shown)


def test_a_gif_has_its_frames_and_their_delays(tmp_path):
    first, *rest = map(Image.fromarray, moving_bar(4))
    first.save(tmp_path / "a.gif", append_images=rest, duration=[50, 50, 200, 50])
    movie = io.read_movie(tmp_path / "a.gif")
    assert np.array_equal(movie.data, moving_bar(4))
    assert movie.frame_times == pytest.approx([0, 0.05, 0.1, 0.3])
    (tmp_path / "cut.gif").write_bytes((tmp_path / "a.gif").read_bytes()[:-40])
    with pytest.raises(InputError, match="cut.gif"):
        io.read_movie(tmp_path / "cut.gif")


def test_pictures_have_their_stored_values(tmp_path):
    deep = noise(20, 30, 3)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    assert np.array_equal(io.read_movie(tmp_path / "a.png").data, deep)
    for largest, kind in (3, "u1"), (255, "u1"), (1023, ">u2"):
        values = (deep[..., 0] % (largest + 1)).astype(kind)
        (tmp_path / "a.pgm").write_bytes(f"P5 30 20 {largest}\n".encode() + values.tobytes())
        assert np.array_equal(io.read_movie(tmp_path / "a.pgm").data, values)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_ome_zarr(tmp_path, zarr_format):
    pixels = noise(3, 2, 1, 20, 30)
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "stain", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    levels = [
        {
            "path": f"s{n}",
            "coordinateTransformations": [{"type": "scale", "scale": [5, 1, 2, 0.25 * n, 0.25 * n]}],
        }
        for n in (1, 2)
    ]
    about = {"multiscales": [{"axes": axes, "datasets": levels}]}
    path = tmp_path / "a.ome.zarr"
    group = zarr.open_group(
        path, zarr_format=zarr_format, attributes={"ome": about} if zarr_format == 3 else about
    )
    group.create_array("s1", data=pixels)
    group.create_array("s2", data=pixels[..., ::2, ::2])
    movie = io.read_movie(path)
    assert calibration(movie) == ((0.25, 0.25), "micrometer", 5, "minute")
    assert np.array_equal(frames(movie), pixels[:, :, 0])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((30, 20, 6), ((0.4, 0.3), "millimeter", None, None)),
        ((30, 20, 5, 6), ((2, 0.4, 0.3), "millimeter", 1, "second")),
    ],
)
def test_nifti_has_time_last(tmp_path, name, shape, expected):
    pixels = noise(*shape)
    image = nibabel.Nifti1Image(pixels, np.diag([0.3, 0.4, 2, 1]))
    image.header.set_xyzt_units("mm", "sec")
    nibabel.save(image, tmp_path / name)
    movie = io.read_movie(tmp_path / name)
    assert calibration(movie) == expected
    assert np.array_equal(frames(movie)[:, 0], pixels.T)
    (tmp_path / f"cut {name}").write_bytes((tmp_path / name).read_bytes()[:-500])
    with pytest.raises(InputError, match=f"cut {name}"):
        io.read_movie(tmp_path / f"cut {name}")


@pytest.mark.parametrize(
    "name",
    [f"a{suffixes[-1]}" for suffixes in io.names.READERS.values()] + ["a.tif", "a.mp4", "a.h5", "a.docx"],
)
def test_a_missing_or_unreadable_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}' does not exist"):
        io.read_movie(tmp_path / name)
    (tmp_path / name).write_text("This is something else altogether.")
    with pytest.raises(InputError, match=name):
        io.read_movie(tmp_path / name)
