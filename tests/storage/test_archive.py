import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_shape_dynamics as nsd
from napari_shape_dynamics.storage.archive import archive_kind, read_archive, write_archive


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A small model, its file's bytes, and a path to write spoiled copies to."""
    y, x = np.ogrid[:24, :24]
    labels = np.stack([np.hypot((y - 12) / (5 + np.sin(t)), (x - 12) / 7) < 1 for t in range(12)])
    model, path = (
        nsd.fit(labels, labels * 9.0, prior="ar", appearance="histogram"),
        tmp_path_factory.mktemp("model"),
    )
    model.save(path / "good.npz")
    return model, (path / "good.npz").read_bytes(), path / "spoiled.npz"


def loaded_or_refused(path):
    try:
        return nsd.load_model(path)
    except nsd.InputError as error:
        assert path.name in str(error)
        return None


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.data())
def test_a_damaged_model_file_is_refused_or_is_the_same_model(saved, data):
    model, good, path = saved
    # Half of the damage goes to the end, where the zip keeps its directory.
    places = st.integers(0, len(good) - 1) | st.integers(len(good) - 1500, len(good) - 1)
    spoiled = bytearray(good)
    for start in data.draw(st.lists(places, min_size=1, max_size=3)):
        kind = data.draw(st.sampled_from(["flip", "flip", "overwrite", "insert", "delete", "cut"]))
        noise = data.draw(st.binary(min_size=1, max_size=16))
        if kind == "flip":
            noise = bytes(byte ^ 1 << noise[0] % 8 for byte in spoiled[start : start + 1])
        stop = {"insert": start, "cut": len(spoiled)}.get(kind, start + len(noise))
        spoiled[start:stop] = b"" if kind in ("delete", "cut") else noise
    path.write_bytes(spoiled)
    found = loaded_or_refused(path)
    assert found is None or found.fingerprint == model.fingerprint


def test_a_sound_file_with_a_part_missing_or_of_another_kind_is_refused(saved):
    model, _, path = saved
    meta, arrays = model.pack()

    def spoiled(whole):
        less = [{key: value for key, value in whole.items() if key != name} for name in whole]
        return less + [whole | {name: [[{"an": "object"}]]} for name in whole]

    headers = spoiled(meta) + [meta | {"fields": fields} for fields in spoiled(meta["fields"])]
    contents = [{key: value for key, value in arrays.items() if key != name} for name in arrays]
    accepted = []
    for number, parts in enumerate([*((own, arrays) for own in headers), *((meta, own) for own in contents)]):
        write_archive(path, "model", 1, *parts, overwrite=True)
        accepted += [number] * bool(loaded_or_refused(path))
    assert not accepted


def test_the_same_content_gives_the_same_bytes_and_numpy_reads_it(saved, tmp_path):
    model, good, _ = saved
    model.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == good
    with np.load(tmp_path / "again.npz", allow_pickle=False) as arrays:
        assert np.array_equal(arrays["space.mean"], model.space.mean)


def test_foreign_newer_and_missing_files_are_refused(tmp_path):
    np.savez(tmp_path / "foreign.npz", weights=np.ones(3))
    write_archive(tmp_path / "newer.npz", "model", 99, {}, {})
    write_archive(tmp_path / "result.npz", "result", 1, {}, {})
    reasons = {
        "foreign": "is not a",
        "newer": "format 99.*Upgrade",
        "result": "holds a result",
        "none": "No such",
    }
    for name, words in reasons.items():
        with pytest.raises(nsd.InputError, match=f"{name}.npz.*{words}"):
            nsd.load_model(tmp_path / f"{name}.npz")
    assert [archive_kind(tmp_path / f"{name}.npz") for name in reasons] == [None, "model", "result", None]


def test_a_pickle_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    header = {"product": "napari-shape-dynamics", "kind": "model", "version": 1, "arrays": ["a"], "meta": {}}
    members = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), "a": np.array([Payload()])}
    np.savez(tmp_path / "inside.npz", **members)
    (tmp_path / "bare.npz").write_bytes(pickle.dumps(Payload()))
    for name in "inside.npz", "bare.npz":
        assert loaded_or_refused(tmp_path / name) is None
    assert not (tmp_path / "ran").exists()


def test_an_array_that_claims_more_than_its_entry_holds_is_refused(tmp_path):
    write_archive(tmp_path / "good.npz", "model", 1, {}, {"a": np.zeros(3)})
    with zipfile.ZipFile(tmp_path / "good.npz") as good, zipfile.ZipFile(tmp_path / "bad.npz", "w") as bad:
        bad.writestr("header.npy", good.read("header.npy"))
        with bad.open("a.npy", "w") as member:
            np.lib.format.write_array_header_1_0(
                member, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)}
            )
    with pytest.raises(nsd.InputError, match="a has the wrong size"):
        read_archive(tmp_path / "bad.npz", "model", 1)


def test_what_could_not_be_read_back_is_not_written(tmp_path):
    with pytest.raises(nsd.InputError, match="over the limit"):
        write_archive(tmp_path / "big.npz", "model", 1, {}, {"a": np.zeros(1000)}, limit=4000)
    assert not list(tmp_path.iterdir())
