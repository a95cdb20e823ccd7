from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.storage.archive import read_archive
from napari_shape_dynamics.storage.records import Stored, flatten, layout, rebuild

TESTS = Path(__file__).parents[1]


# The hashes are those that version 0.1.0 gave, and they cover every stored value.
@pytest.mark.parametrize(
    ("open_model", "fingerprint"),
    [
        (
            lambda: nsd.load_model(TESTS / "data/model-v1.npz"),
            "0306ccca4b6187ef8ba95436daafabdd07be20b5904c65848ecfc265d9d84b74",
        ),
        (
            lambda: nsd.load_result(TESTS / "io/data/result-v1.npz").model,
            "e1f1eef7cbcd577fbff9626345b34d86ddaeb94e852d1cf9056c6cb08c4fa114",
        ),
    ],
    ids=["model", "result"],
)
def test_a_model_of_format_1_opens_whole_and_is_saved_as_format_2(open_model, fingerprint, tmp_path):
    model = open_model()
    assert model.fingerprint == fingerprint
    model.save(tmp_path / "model.npz")
    assert nsd.load_model(tmp_path / "model.npz").fingerprint == fingerprint
    with pytest.raises(nsd.InputError, match="format 2"):
        read_archive(tmp_path / "model.npz", "model", 1)


def test_a_newer_model_inside_another_file_asks_for_an_upgrade():
    meta, arrays = nsd.load_model(TESTS / "data/model-v1.npz").pack()
    with pytest.raises(nsd.InputError, match="format 99.*Upgrade"):
        nsd.Model.unpack(meta | {"format": 99}, arrays)


@dataclass
class Old:
    values: np.ndarray


@dataclass
class New:
    numbers: np.ndarray
    weight: float


NEW = layout(values=Stored(attribute="numbers"), weight=Stored(since=2, before=0.5))


def test_a_renamed_field_keeps_its_stored_name_and_a_new_one_gets_its_old_value():
    old = flatten(Old(np.arange(3)), layout("values"))
    migrated = rebuild(New, NEW, 1, *old)
    assert (migrated.numbers.tolist(), migrated.weight) == ([0, 1, 2], 0.5)
    assert flatten(migrated, NEW, as_first_stored=True)[0] == old[0]
    assert rebuild(New, NEW, 2, *flatten(New(np.arange(3), 2.0), NEW)).weight == 2
    with pytest.raises(KeyError, match="weight"):
        rebuild(New, NEW, 2, *old)


def test_a_field_that_the_layout_lacks_is_never_dropped_in_silence():
    with pytest.raises(TypeError, match="weight"):
        flatten(New(np.arange(3), 2.0), layout("numbers"))
