import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from napari_shape_dynamics import InputError
from napari_shape_dynamics.evidence import pretrained
from napari_shape_dynamics.evidence.pretrained import NetworkUnavailable, find_weights, obtain, weights
from napari_shape_dynamics.runtime.threads import Cancelled, stop_on
from napari_shape_dynamics.settings import SegmentSettings


@pytest.fixture
def hub(monkeypatch):
    """Puts a function in the place of Hugging Face, on a machine that has no weights yet."""
    monkeypatch.delenv(pretrained.AUTO_VARIABLE)
    monkeypatch.setattr(weights, "_failure", None)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *args, **options: None)
    return lambda download: monkeypatch.setattr("huggingface_hub.hf_hub_download", download)


def test_a_named_folder_has_the_identity_of_the_download(network, tmp_path):
    for name in weights.CONFIG, weights.TENSORS:
        (tmp_path / name).symlink_to(network.weights.folder / name)
    assert obtain("on", SegmentSettings(weights=tmp_path).weights).network is network
    assert find_weights(str(tmp_path / weights.TENSORS)).identity == network.weights.identity
    assert network.weights.identity.startswith("facebook/sam2.1-hiera-tiny sha256:48c14467")


def test_pickled_weights_are_not_loaded(tmp_path):
    for name in "config.json", "pytorch_model.bin", "sam2.1_hiera_tiny.pt":
        (tmp_path / name).touch()
    with pytest.raises(NetworkUnavailable, match="has no model.safetensors"):
        obtain("on", str(tmp_path))


@pytest.mark.parametrize("tensors", [b"cut short", b"\x02\0\0\0\0\0\0\0{}"])
def test_damaged_or_foreign_weights_are_named(network, tmp_path, tensors):
    (tmp_path / weights.CONFIG).symlink_to(network.weights.folder / weights.CONFIG)
    (tmp_path / weights.TENSORS).write_bytes(tensors)
    access = obtain("auto", str(tmp_path))
    assert access.network is None and str(tmp_path) in access.problem and "damaged" in access.problem


def test_offline_auto_goes_on_and_tries_once_and_on_gives_the_way_out(hub):
    tries = []

    def offline(*args, **options):
        tries.append(args)
        raise OSError("no route")

    hub(offline)
    for access in obtain(), obtain():
        assert access.network is None and "no route" in access.problem
    assert len(tries) == 1
    with pytest.raises(NetworkUnavailable, match="model.safetensors from .* in a folder"):
        obtain("on")
    assert obtain("off") == pretrained.Access(None) and len(tries) == 2


def test_without_the_extra_the_message_says_how_to_install_it(hub, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert 'pip install ".[pretrained]"' in obtain().problem


def test_a_download_reports_its_progress(hub, tmp_path):
    seen, shown = [], threading.Event()

    def download(repository, name, tqdm_class, **options):
        with tqdm_class(total=2000) as bar:
            bar.update(1000)
            shown.wait(5)
        (tmp_path / name).touch()
        return str(tmp_path / name)

    hub(download)
    found = find_weights(progress=lambda done, total: (seen.append(done), done and shown.set()))
    assert found.folder == Path(tmp_path) and 1000 in seen and seen[-1] == weights.SIZE


def test_cancel_does_not_wait_for_a_stalled_download_and_ends_it(hub):
    stop, resumed, ended = threading.Event(), threading.Event(), threading.Event()

    def download(*args, tqdm_class, **options):
        stop.set()
        resumed.wait(20)
        try:
            tqdm_class(total=1).update(1)
        except Cancelled:
            ended.set()
            raise

    hub(download)
    start = time.monotonic()
    with ThreadPoolExecutor(1, initializer=stop_on, initargs=[stop]) as pool, pytest.raises(Cancelled):
        pool.submit(find_weights).result()
    assert time.monotonic() - start < 10
    resumed.set()
    assert ended.wait(5) and weights._failure is None


def test_the_environment_stands_in_for_auto_only(monkeypatch):
    assert [pretrained.resolved(choice) for choice in ("auto", "on")] == ["off", "on"]
    monkeypatch.setenv(pretrained.AUTO_VARIABLE, "maybe")
    with pytest.raises(InputError, match="SHAPE_DYNAMICS_PRETRAINED 'maybe'"):
        pretrained.resolved("auto")
