"""Past each limit the refusal has to come before the work, so these run under caps on memory and CPU time."""

import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import tifffile
import zarr

from napari_shape_dynamics.data import limits
from napari_shape_dynamics.storage.archive import write_archive

CAPPED = """
import sys
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from napari_shape_dynamics import InputError, io, load_model
for kind, path in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        load_model(path) if kind == "model" else io.read_labels(path).objects(0)
        print("accepted")
    except InputError as error:
        print(error)
"""


def swollen_model(path, megabytes):
    """A small file whose one array unpacks to `megabytes` of zeros."""
    write_archive(path.with_suffix(".small"), "model", 1, {}, {"a": np.zeros(1)})
    with (
        zipfile.ZipFile(path.with_suffix(".small")) as small,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as big,
    ):
        big.writestr("header.npy", small.read("header.npy"))
        with big.open("a.npy", "w") as member:
            about = {"descr": "|u1", "fortran_order": False, "shape": (megabytes * 2**20,)}
            np.lib.format.write_array_header_1_0(member, about)
            for _ in range(megabytes):
                member.write(bytes(2**20))


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    swollen_model(folder / "swollen.npz", limits.MAX_MODEL_BYTES // 2**20 + 1)
    lying = bytearray((folder / "swollen.npz").read_bytes())
    struct.pack_into("<I", lying, lying.rindex(b"PK\x01\x02") + 24, 1000)  # the size in the zip's directory
    (folder / "lying.npz").write_bytes(lying)
    zarr.create_array(folder / "wide.zarr", shape=(2, 40_000, 40_000), dtype="u1")
    zarr.create_array(folder / "long.zarr", shape=(limits.MAX_FRAMES + 1, 16, 16), dtype="u1")
    tiles = iter([zlib.compress(bytes(4096**2))] * 100)
    tifffile.imwrite(
        folder / "wide.tif", tiles, shape=(40_960, 40_960), dtype="u1", tile=(4096, 4096), compression="zlib"
    )
    np.save(folder / "crowded.npy", np.arange(1024**2).reshape(1024, 1024))
    np.save(folder / "full.npy", np.arange(limits.MAX_OBJECTS).reshape(100, -1).repeat(8, 0).repeat(8, 1))
    names = [path.name for path in folder.iterdir() if path.suffix != ".small"]
    arguments = [part for name in names for part in ("model" if name.endswith("npz") else "labels", name)]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each of its threads reserves memory
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *arguments], cwd=folder, env=one_thread, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return dict(zip(names, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("swollen.npz", "over the limit of 1,073,741,824"),
        ("lying.npz", "is damaged"),
        ("wide.zarr", "over the limit of 1,073,741,824 values"),
        ("wide.tif", "over the limit of 1,073,741,824 values"),
        ("long.zarr", "over the limit of 10,000,000"),
        ("crowded.npy", "over the limit of 20,000"),
        ("full.npy", "accepted"),
    ],
)
def test_limits_hold_under_a_cap_on_memory_and_time(answers, name, words):
    assert words in answers[name]
