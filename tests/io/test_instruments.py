"""The formats of microscopes, scanners and medical image tools."""

import json

import h5py
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
import zarr

import napari_shape_dynamics as nsd
from benchmarks import vendor_files
from napari_shape_dynamics import InputError, io

PIXELS = np.random.default_rng(0).integers(0, 60_000, (4, 2, 3, 2, 12, 16), np.uint16)  # T, series, Z, C
SECONDS = [10, 12, 14, 19]
WRITERS = {
    "a.nd2": vendor_files.write_nd2,
    "a.czi": vendor_files.write_czi,
    "tiled.czi": lambda *given: vendor_files.write_czi(*given, tiles=2, zstd=True),
    "a.lif": vendor_files.write_lif,
}


def frames(movie):
    return np.stack([movie.frame(t) for t in range(len(movie))])


def refuses_when_cut(path, share=0.8):
    cut = path.with_name(f"cut-{path.name}")
    cut.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=cut.name):
        io.read_movie(cut, series=0)


@pytest.mark.parametrize("name", WRITERS)
def test_a_microscopes_file_gives_each_position_with_its_calibration(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, PIXELS, SECONDS)
    assert nsd.list_series(path) == ["well 0", "well 1"]
    with pytest.raises(InputError, match="several series.*1: 'well 1'.*--series"):
        nsd.read_movie(path)
    with pytest.raises(InputError, match="2 fits 0 of the series"):
        nsd.read_movie(path, series=2)
    for series in 1, "well 1":
        movie = nsd.read_movie(path, series=series)
        assert np.array_equal(frames(movie), PIXELS[:, 1].swapaxes(1, 2))
        assert (movie.spacing, movie.unit, movie.series) == ((2, 0.5, 0.5), "micrometer", 1)
        assert (movie.frame_times.tolist(), movie.interval_s) == ([0, 2, 4, 9], 2)
    refuses_when_cut(path)


@pytest.mark.parametrize("name", WRITERS)
def test_a_plain_movie_needs_no_series(tmp_path, name):
    WRITERS[name](tmp_path / name, PIXELS[:, :1, :1, :1], SECONDS)
    movie = nsd.read_movie(tmp_path / name)
    assert (movie.axes, movie.series) == ("TYX", None)
    assert np.array_equal(movie.data, PIXELS[:, 0, 0, 0])


def test_an_nd2_run_that_was_stopped_has_the_frames_that_were_taken(tmp_path):
    vendor_files.write_nd2(tmp_path / "a.nd2", PIXELS, SECONDS, recorded=3)
    assert len(nsd.read_movie(tmp_path / "a.nd2", series=0)) == 3


def test_a_result_finds_its_own_series_again(tmp_path, flat):
    vendor_files.write_czi(tmp_path / "a.czi", PIXELS[:, :, :1], SECONDS)
    nsd.write(nsd.prepare(nsd.read_movie(tmp_path / "a.czi", series=1), flat[0].model), tmp_path / "r.npz")
    assert np.array_equal(frames(nsd.load_result(tmp_path / "r.npz").movie), PIXELS[:, 1, 0])


@pytest.mark.parametrize("lossless", [False, True])
def test_a_dicom_cine_loop(tmp_path, lossless):
    region = pydicom.Dataset()
    region.RegionSpatialFormat, region.PhysicalDeltaX, region.PhysicalDeltaY = 1, 0.05, 0.025
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3
    pixels, path = PIXELS[:, 0, 0, 0].astype(np.int16), tmp_path / "IM0001"
    about = {"FrameTimeVector": [0, 20, 20, 60], "SequenceOfUltrasoundRegions": [region]}
    vendor_files.write_dicom(path, pixels, lossless, **about)
    movie = nsd.read_movie(path)
    assert np.array_equal(movie.data, pixels)
    assert (movie.spacing, movie.unit) == ((0.25, 0.5), "millimeter")
    assert movie.frame_times == pytest.approx([0, 0.02, 0.04, 0.1])
    refuses_when_cut(path)


def test_a_dicom_series_is_sorted_by_slice_and_time_and_not_by_name(tmp_path):
    pixels = PIXELS[:, 0, :, 0]
    for name, (t, z) in zip(np.random.default_rng(0).permutation(12), np.ndindex(4, 3), strict=True):
        about = {"ImagePositionPatient": [5, 6, 8 * z], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        about |= {"TriggerTime": 30 * t, "PixelSpacing": [1.5, 1.25], "SeriesDescription": "short axis"}
        vendor_files.write_dicom(tmp_path / f"{name}.dcm", pixels[t, z], **about)
    vendor_files.write_dicom(tmp_path / "scout.dcm", pixels[0, 0], SeriesInstanceUID="1.2.4")
    assert nsd.list_series(tmp_path) == ["short axis", "scout.dcm"]
    movie = nsd.read_movie(tmp_path, series="short axis")
    assert (movie.axes, movie.spacing, movie.interval_s) == ("TZYX", (8, 1.5, 1.25), 0.03)
    assert np.array_equal(movie.data, pixels)
    assert movie.affine[:3].tolist() == [[-1.25, 0, 0, -5], [0, -1.5, 0, -6], [0, 0, 8, 0]]
    (tmp_path / "3.dcm").unlink()
    with pytest.raises(InputError, match="from 3 to 4 frames"):
        nsd.read_movie(tmp_path, series=0)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd"])
def test_what_itk_writes(tmp_path, name, compressed):
    for pixels, spacing in (PIXELS[:, 0, 0, 0], (0.4, 0.3)), (PIXELS[:, 0, :, 0], (2, 0.4, 0.3)):
        image = SimpleITK.GetImageFromArray(pixels, isVector=False)
        image.SetSpacing((0.3, 0.4, 2, 1)[: pixels.ndim])
        SimpleITK.WriteImage(image, tmp_path / name, compressed)
        movie = nsd.read_movie(tmp_path / name)
        assert np.array_equal(frames(movie)[:, 0], pixels)
        assert np.array_equal(movie.data[1:3, ..., 5], pixels[1:3, ..., 5])
        assert (movie.spacing, movie.interval) == (spacing, None)
        assert movie.unit == "millimeter" or pixels.ndim == 4
        del movie
    if name in ("a.nrrd", "a.mha"):
        refuses_when_cut(tmp_path / name)


def test_a_slicer_sequence_has_its_frames_first(tmp_path):
    pixels = PIXELS[:, 0, :, 0]
    about = {"kinds": ["list", *["domain"] * 3], "space": "left-posterior-superior"}
    about["space directions"] = np.vstack([np.full(3, np.nan), np.diag([0.3, 0.4, 2])])
    nrrd.write(str(tmp_path / "a.seq.nrrd"), pixels.transpose(0, 3, 2, 1), about)
    movie = nsd.read_movie(tmp_path / "a.seq.nrrd")
    assert (movie.spacing, movie.unit) == ((2, 0.4, 0.3), "millimeter")
    assert np.array_equal(frames(movie)[:, 0], pixels)


def test_each_picture_dataset_of_an_hdf5_file_is_a_series(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["times"], file["raw/fiji"] = SECONDS, PIXELS[:, 0, :, 0]
        file["raw/fiji"].attrs["element_size_um"] = np.float32([2, 0.4, 0.3])
        file["raw/ilastik"] = PIXELS[:, 0, 0].transpose(0, 3, 2, 1)
        file["raw/ilastik"].attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "txyc"]})
    assert nsd.list_series(tmp_path / "a.h5") == ["raw/fiji", "raw/ilastik"]
    assert nsd.read_movie(tmp_path / "a.h5", series=0, ndim=3).spacing == (2, 0.4, 0.3)
    assert np.array_equal(frames(nsd.read_movie(tmp_path / "a.h5", series=1)), PIXELS[:, 0, 0])
    assert nsd.read_movie(tmp_path / "a.h5/raw/ilastik").axes == "TXYC"
    with pytest.raises(InputError, match="as in a.h5/raw/ilastik"):
        io.open_beside(tmp_path / "a.h5", 0, labels=True)
    refuses_when_cut(tmp_path / "a.h5")


def test_ome_positions_have_their_own_times(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for n in range(2):
            planes = {"DeltaT": [1000.0 * s * (n + 1) for s in SECONDS], "DeltaTUnit": ["ms"] * 4}
            about = {"axes": "TYX", "Name": f"well {n}", "TimeIncrement": 1, "Plane": planes}
            tiff.write(PIXELS[:, n, 0, 0], photometric="minisblack", metadata=about)
    movie = nsd.read_movie(tmp_path / "a.ome.tif", series="well 1")
    assert np.array_equal(movie.data, PIXELS[:, 1, 0, 0])
    assert movie.frame_times.tolist() == [0, 4, 8, 18]


def test_an_ome_tiff_in_several_files_is_one_movie(tmp_path, split_ome):
    paths = split_ome(tmp_path, PIXELS[:, 0, 0, 0])
    for path in paths[2], tmp_path:
        assert np.array_equal(nsd.read_movie(path).data, PIXELS[:, 0, 0, 0])
    paths[1].unlink()
    with pytest.raises(InputError, match="missing"):
        nsd.read_movie(paths[0])


@pytest.mark.parametrize(
    ("options", "spacing", "says"),
    [
        ({"metadata": {"axes": "TZYX", "unit": "nm"}, "resolution": (0.01, 0.005)}, (1, 2, 1), "planes"),
        ({"metadata": {"axes": "TZYX", "unit": "inch"}, "resolution": (72, 72)}, (1, 1, 1), "72 dpi"),
        ({"metadata": {"axes": "TZYX"}, "resolution": (2, 1)}, (1, 2, 1), ""),
    ],
)
def test_a_size_that_is_not_known_is_not_made_up(tmp_path, options, spacing, says):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS[:, 0, :, 0], imagej=True, **options)
    movie = nsd.read_movie(tmp_path / "a.tif")
    assert (movie.spacing, movie.unit) == (spacing, None)
    assert says in " ".join(movie.notes)
    assert nsd.read_movie(tmp_path / "a.tif", spacing=(3, 2, 1), unit="um").pixel_um == 1


def test_lsm_and_stk_tags(tmp_path):
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    info["MagicNumber"], info["StructureSize"], info["ScanType"] = 0x0400494C, info.nbytes, 3
    info["DimensionX"], info["DimensionY"], info["DimensionTime"] = 16, 12, 4
    info["DimensionZ"] = info["DimensionChannels"] = 1
    info["VoxelSizeX"], info["VoxelSizeY"], info["TimeIntervall"] = 3e-7, 4e-7, 2.5
    with tifffile.TiffWriter(tmp_path / "a.lsm") as tiff:
        for frame in PIXELS[:, 0, 0, 0]:
            tiff.write(frame, metadata=None, extratags=[(34412, "B", info.nbytes, info.tobytes(), False)])
            tiff.write(frame[:4, :4], metadata=None, subfiletype=1)
    movie = nsd.read_movie(tmp_path / "a.lsm")
    assert (movie.spacing, movie.unit, movie.interval_s, len(movie)) == ((0.4, 0.3), "micrometer", 2.5, 4)

    # An STK's tags point at their values. These go in the description, which has a fixed place.
    values = np.uint32([3, 10, 4, 10, 3]).tobytes() + b"um\0\0"
    planes = np.uint32([(0, 1, 2_460_000, 1000 * s, 2_460_000, 0) for s in SECONDS])
    tags = [(33628, "I", 8, [0] * 8, True), (33629, "2I", 12, planes.ravel().tolist(), True)]
    tags += [(65_000, "B", len(values), values, True)]
    tifffile.imwrite(
        tmp_path / "a.stk", PIXELS[:, 0, 0, 0], photometric="minisblack", truncate=True, extratags=tags
    )
    with tifffile.TiffFile(tmp_path / "a.stk", is_stk=False) as tiff:
        uic1, uic2, at = (tiff.pages[0].tags[code] for code in (33628, 33629, 65_000))
        text = tiff.pages[0].tags["ImageDescription"]
    content, at = bytearray((tmp_path / "a.stk").read_bytes()), at.valueoffset
    content[uic1.valueoffset : uic1.valueoffset + 32] = np.uint32(
        [3, 1, 4, at, 5, at + 8, 6, at + 16]
    ).tobytes()
    content[text.valueoffset] = ord("x")
    for tag in uic1, uic2:
        content[tag.offset + 4] = 4  # they count entries, and not numbers
    (tmp_path / "a.stk").write_bytes(content)
    movie = nsd.read_movie(tmp_path / "a.stk")
    assert (movie.spacing, movie.unit) == ((0.4, 0.3), "micrometer")
    assert movie.frame_times.tolist() == [0, 2, 4, 9]


def test_a_plate_has_a_series_for_each_field_with_its_place_and_its_labels(tmp_path):
    moves = [{"type": "scale", "scale": [1, 0.5, 0.5]}, {"type": "translation", "translation": [0, 30, 40]}]
    axes = [{"name": "t"}, *({"name": name, "unit": "micrometer"} for name in "yx")]
    image = {"multiscales": [{"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": moves}]}]}
    plate = zarr.open_group(tmp_path / "a.zarr", attributes={"ome": {"plate": {"wells": [{"path": "B/2"}]}}})
    well = plate.create_group("B/2", attributes={"ome": {"well": {"images": [{"path": "0"}, {"path": "1"}]}}})
    for n in range(2):
        field = well.create_group(str(n), attributes={"ome": image})
        field.create_array("0", data=PIXELS[:, n, 0, 0])
        labels = field.create_group("labels", attributes={"ome": {"labels": ["cells"]}})
        labels.create_group("cells", attributes={"ome": image}).create_array(
            "0", data=np.full((4, 12, 16), n + 1)
        )
    assert nsd.list_series(tmp_path / "a.zarr") == ["B/2/0", "B/2/1"]
    movie = nsd.read_movie(tmp_path / "a.zarr", series="B/2/1")
    assert np.array_equal(movie.data, PIXELS[:, 1, 0, 0]) and movie.origin == (30, 40)
    assert (nsd.read_labels(tmp_path / "a.zarr/B/2/1").frame(0) == 2).all()


@pytest.mark.parametrize(
    "turn", [[(0, -1), (1, 1), (2, 1)], [(1, 1), (0, -1), (2, 1)], [(2, -1), (0, 1), (1, -1)]]
)
def test_a_mask_in_another_orientation_is_turned_to_lie_on_the_movie(tmp_path, turn):
    ids, affine = (PIXELS[:, 0, 0, 0] % 3).T, nibabel.affines.from_matvec(np.diag([-0.3, 0.4, 2]), (5, 6, 7))
    nibabel.save(nibabel.Nifti1Image(ids, affine), tmp_path / "movie.nii")
    movie, turned = (
        nsd.read_movie(tmp_path / "movie.nii"),
        nibabel.Nifti1Image(ids, affine).as_reoriented(np.array(turn)),
    )
    nibabel.save(turned, tmp_path / "mask.nii")
    SimpleITK.WriteImage(SimpleITK.ReadImage(tmp_path / "mask.nii"), tmp_path / "mask.nrrd")
    SimpleITK.WriteImage(SimpleITK.ReadImage(tmp_path / "mask.nii"), tmp_path / "mask.mha")
    nibabel.save(nibabel.Nifti1Image(ids, np.eye(4)), tmp_path / "plain.nii")
    for name in "mask.nii", "mask.nrrd", "mask.mha", "plain.nii":
        assert np.array_equal(frames(nsd.read_labels(tmp_path / name, like=movie)), ids.T)
    nibabel.save(nibabel.Nifti1Image(turned.dataobj, turned.affine + np.eye(4, k=3)), tmp_path / "off.nii")
    with pytest.raises(InputError, match="another orientation"):
        nsd.read_labels(tmp_path / "off.nii", like=movie)
