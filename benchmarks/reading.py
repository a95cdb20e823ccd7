"""A frame through `read_movie`, against the same frame from the format's own library."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import napari_shape_dynamics as nsd

from . import vendor_files
from .measuring import Row

FRAMES, SIDE, TURNS = 40, 1024, 7


def _nd2(path, pixels, stack):
    import nd2

    vendor_files.write_nd2(path, pixels[:, None, None, None], range(FRAMES))
    file = stack.enter_context(nd2.ND2File(path))
    return lambda t: file.read_frame(t).copy()  # without the copy no pixel is read


def _czi(path, pixels, stack):
    import czifile

    vendor_files.write_czi(path, pixels[:, None, None, None], range(FRAMES))
    tiles = stack.enter_context(czifile.CziFile(str(path))).filtered_subblock_directory
    return lambda t: tiles[t].data_segment().data()


def _lif(path, pixels, stack):
    import liffile

    vendor_files.write_lif(path, pixels[:, None, None, None], range(FRAMES))
    image = stack.enter_context(liffile.LifFile(path)).images[0]
    return lambda t: image.frame(T=t)


def _dicom(path, pixels, stack):
    from pydicom.pixels import pixel_array

    vendor_files.write_dicom(path, pixels)
    return lambda t: pixel_array(path, index=t)


def _nrrd(path, pixels, stack):
    import nrrd

    nrrd.write(str(path), pixels, {"encoding": "raw"}, index_order="C")
    whole = {}

    def read(t):  # pynrrd reads all frames at once, so each is charged its share
        if t == 0:
            whole["pixels"] = nrrd.read(str(path), index_order="C")[0]
        return whole["pixels"][t]

    return read


def _mha(path, pixels, stack):
    import SimpleITK

    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(pixels), path)
    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetExtractSize((SIDE, SIDE, 1))

    def read(t):
        reader.SetExtractIndex((0, 0, t))
        return SimpleITK.GetArrayFromImage(reader.Execute())

    return read


def _hdf5(path, pixels, stack):
    import h5py

    with h5py.File(path, "w") as file:
        file["movie"] = pixels
    return stack.enter_context(h5py.File(path))["movie"].__getitem__


def _gif(path, pixels, stack):
    from PIL import Image

    first, *rest = map(Image.fromarray, pixels.astype(np.uint8))
    first.save(path, append_images=rest, duration=40)
    image = stack.enter_context(Image.open(path))

    def read(t):
        image.seek(t)
        return np.asarray(image.convert("L"))

    return read


LIBRARIES = {
    "ND2": ("nd2", _nd2, "nd2"),
    "CZI": ("czi", _czi, "czifile"),
    "LIF": ("lif", _lif, "liffile"),
    "DICOM": ("dcm", _dicom, "pydicom"),
    "NRRD": ("nrrd", _nrrd, "pynrrd"),
    "MHA": ("mha", _mha, "SimpleITK"),
    "HDF5": ("h5", _hdf5, "h5py"),
    "GIF": ("gif", _gif, "Pillow"),
}


def _per_frame(read):
    start = time.process_time()
    for t in range(FRAMES):
        read(t)
    return 1000 * (time.process_time() - start) / FRAMES


def readers():
    pixels = np.random.default_rng(0).integers(0, 16, (FRAMES, SIDE, SIDE), np.uint16)
    for title, (suffix, written, library) in LIBRARIES.items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as stack:
            path = Path(folder, f"movie.{suffix}")
            theirs, movie = written(path, pixels, stack), nsd.read_movie(path)
            assert np.array_equal(movie.frame(3)[0], pixels[3])
            # In turns, and the quickest of each, so that both meet the same disk cache. The movie is
            # opened anew each time, or a GIF's frames would come from memory.
            turns = [(_per_frame(nsd.read_movie(path).frame), _per_frame(theirs)) for _ in range(TURNS)]
            ours, own = np.min(turns, axis=0)
        detail = f"{ours:.2f} ms against {own:.2f} ms"
        yield Row(f"A frame of {title} against {library}'s own read", ours / own, "×", detail, most=1.5)


GROUPS = [readers]
