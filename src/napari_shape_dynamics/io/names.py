"""What the names of files say."""

import re
from pathlib import Path
from typing import Any

from ..storage.atomic import PathLike

TIFFS = (".ome.tiff", ".ome.tif", ".tiff", ".tif", ".btf", ".tf8", ".stk", ".lsm")
VIDEOS = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".gif")
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm")
NIFTIS = (".nii.gz", ".nii")
ZARRS = (".ome.zarr", ".zarr")
HDF5S = (".h5", ".hdf5", ".hdf")
DICOMS = (".dcm", ".dicom", ".ima")
# The module of `readers` that reads each kind of file.
READERS = {
    "tiff": TIFFS,
    "video": VIDEOS,
    "pictures": PICTURES,
    "nifti": NIFTIS,
    "ngff": ZARRS,
    "nikon": (".nd2",),
    "zeiss": (".czi",),
    "leica": (".lif",),
    "dicom": DICOMS,
    "itk": (".nrrd", ".nhdr", ".mha", ".mhd"),
    "arrays": (*HDF5S, ".npy"),
    "folders": (".zip",),
    "rois": (".roi",),
}
SUFFIXES = tuple(suffix for suffixes in READERS.values() for suffix in suffixes)


def has_suffix(path: PathLike, suffixes: str | tuple[str, ...]) -> bool:
    return Path(path).name.lower().endswith(suffixes)


def stem(path: PathLike) -> str:
    """The name less its format: `a.ome.tif` and `a.nii.gz` give `a`."""
    name = Path(path).name
    return next((name[: -len(suffix)] for suffix in SUFFIXES if has_suffix(name, suffix)), name)


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ("zarr.json", ".zgroup", ".zarray"))


def is_dicom(path: Path) -> bool:
    """Scanners often give their files no suffix, or a number for one."""
    if has_suffix(path, SUFFIXES) or not path.is_file():
        return has_suffix(path, DICOMS)
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def dicom_files(folder: Path) -> list[Path]:
    """Those in a folder, and in the folders inside it if it is a disc's, which has a DICOMDIR."""
    entries = sorted(folder.rglob("*")) if (folder / "DICOMDIR").exists() else visible(folder)
    return [
        path for path in entries if path.name != "DICOMDIR" and not is_litter(path.name) and is_dicom(path)
    ]


def is_litter(name: str) -> bool:
    """Whether a file manager made this."""
    return name.startswith("._") or name.lower() in (".ds_store", "__macosx", "thumbs.db", "desktop.ini")


def visible(folder: Any) -> list[Any]:
    """The entries of a folder less the hidden ones, with t2 before t10."""

    def order(entry: Any) -> list[str | int]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", entry.name.lower()))]

    return sorted(
        (entry for entry in folder.iterdir() if not (entry.name.startswith(".") or is_litter(entry.name))),
        key=order,
    )
