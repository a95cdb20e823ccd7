"""Tracking with the pretrained network. Its real weights see a few frames, and a stand-in longer movies."""

import subprocess
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

import napari_shape_dynamics as nsd
from napari_shape_dynamics.evidence import pretrained
from napari_shape_dynamics.evidence.pretrained.model import NetworkModel
from napari_shape_dynamics.evidence.pretrained.source import MAX_OBJECTS, NetworkSource
from napari_shape_dynamics.evidence.pretrained.window import Candidate
from napari_shape_dynamics.runtime.threads import Cancelled, stop_on

SHAPE = 72, 160


def ovals(columns, rows=36, stretch=1.4):
    """A label movie of one oval, which is at one of `columns` in each frame."""
    y, x = np.ogrid[: SHAPE[0], : SHAPE[1]]
    row, column, wide = (np.reshape(a, (-1, 1, 1)) for a in (rows, columns, stretch))
    return (np.hypot(y - row, (x - column) / wide) < 13).astype(np.uint16)


def scene(truth, brightness=1.0):
    """The objects of `truth` on mottled ground."""
    rng = np.random.default_rng(0)
    ground = ndimage.gaussian_filter(rng.normal(0, 0.7, SHAPE), 2)
    inside = np.reshape(brightness, (-1, 1, 1)) + 0.5 * ground[::-1]
    return np.where(truth > 0, inside, ground) + rng.normal(0, 0.01, truth.shape)


def segment(images, truth, painted=(0,), **options):
    model = nsd.fit(truth[list(painted[:1])], images[list(painted[:1])], appearance="histogram")
    return nsd.segment(images, model, {t: truth[t] for t in painted}, **options)


@pytest.fixture(autouse=True)
def followed(monkeypatch):
    """These scenes are clear enough to be outlined frame by frame. Here the objects are followed."""
    monkeypatch.setattr("napari_shape_dynamics.tracking.pipeline.objectness_for", lambda *_: None)


@pytest.fixture
def stand_in(monkeypatch):
    """Puts in the network's place something that answers with given masks, and notes what it is asked."""
    monkeypatch.delenv(pretrained.AUTO_VARIABLE)

    def install(labels, quality=0.95):
        notes = SimpleNamespace(asked=[], remembered=[])

        def follow(source, anchor, previous):
            def ask(frame, window):
                notes.asked.append(frame.number)
                box = tuple(slice(0, n) for n in frame.binning.shape)
                cover = frame.binning.window((labels[frame.number] == anchor.label)[None] * 1.0, box)[0]
                mask = Candidate(box, (24 * cover - 12).astype(np.float32), quality, frame.number)
                return SimpleNamespace(candidates=[mask], presence=5 if cover.any() else -5)

            propagator = SimpleNamespace(
                ask=ask, remember=lambda _, mask: notes.remembered.append(mask.token)
            )
            return NetworkModel(propagator, anchor.patch, source.always)

        monkeypatch.setattr(NetworkSource, "follow", follow)
        return notes

    return install


def test_the_real_network_follows_an_object_that_changes_its_look_both_ways(network, ious, tmp_path):
    truth = ovals([50, 62, 74, 86])
    images = (20_000 + 9000 * scene(truth, [0.45, 1.0, 2.5, 4.0])).astype(np.uint16)
    result = segment(images, truth, [1], pretrained="on")
    assert ious(result.labels, truth).min() > 0.9
    assert result.table["pretrained"].tolist() == [True, False, True, True]
    assert result.table["confidence"].min() > 0.6
    assert result.networks == {network.weights.identity} and not result.notes
    nsd.write(result, tmp_path / "result.npz")
    reopened = nsd.load_result(tmp_path / "result.npz")
    assert reopened.networks == result.networks and reopened.table.equals(result.table)


def test_the_real_network_takes_many_channels_with_missing_pixels(network, ious):
    truth = ovals([50, 58])
    images = np.stack([scene(truth, level) for level in (1, -1, 0, 2, 0.5)], axis=1)
    images[1, :, 5:9, 40:70] = np.nan
    model = nsd.fit(truth[:1], images[:1], axes="TCYX", appearance="histogram")
    result = nsd.segment(images, model, {0: truth[0]}, axes="TCYX")
    assert result.table["pretrained"].tolist() == [False, True]
    assert ious(result.labels, truth).min() > 0.9


def test_cancel_stops_the_real_network_within_a_frame(network, monkeypatch):
    truth, stop, encode, finished = ovals([50, 58]), threading.Event(), network.encode, []

    def cancelled_meanwhile(window):
        stop.set()
        finished.append(encode(window))

    monkeypatch.setattr(network, "encode", cancelled_meanwhile)
    stop_on(stop)
    try:
        with pytest.raises(Cancelled):
            segment(scene(truth), truth)
    finally:
        stop.clear()
    assert not finished


def test_without_the_weights_auto_says_so_and_on_is_an_error(monkeypatch, tmp_path, ious):
    monkeypatch.delenv(pretrained.AUTO_VARIABLE)
    truth = ovals(40 + 2 * np.arange(6))
    result = segment(scene(truth), truth, weights=str(tmp_path))
    assert ious(result.labels, truth).min() > 0.9
    assert not result.networks and not result.table["pretrained"].any()
    assert "without the pretrained network" in result.notes[0] and "model.safetensors" in result.notes[0]
    nsd.write(result, tmp_path / "result.npz")
    assert nsd.load_result(tmp_path / "result.npz").notes == result.notes
    with pytest.raises(nsd.InputError, match="give that as the setting weights"):
        segment(scene(truth), truth, weights=str(tmp_path), pretrained="on")


def test_off_does_not_import_torch():
    code = (
        "import sys, numpy as np, napari_shape_dynamics as nsd\n"
        "truth = np.zeros((3, 40, 40), np.uint8); truth[:, 10:25, 12:30] = 1\n"
        "nsd.segment(truth * 9.0, seeds={0: truth[0]}, pretrained='off')\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_auto_leaves_the_network_out_of_noise_and_of_crowds(stand_in, filmed):
    truth = ovals(40 + 2 * np.arange(4))
    notes = stand_in(truth)
    segment(filmed(truth, 1.0), truth)
    crowd = np.zeros_like(truth)
    for number in range(MAX_OBJECTS + 1):
        crowd[:, 30:42, 4 + 17 * number : 14 + 17 * number] = number + 1
    segment(scene(crowd), crowd)
    assert not notes.asked


def test_it_is_asked_less_while_the_priors_agree_but_never_left_out_for_long(stand_in):
    truth = ovals(30 + 2 * np.arange(48))
    notes = stand_in(truth, quality=0.93)
    result = segment(scene(truth), truth)
    assert len(notes.asked) < 12 and np.diff([*notes.asked, 47]).max() <= 8
    assert result.table.query("pretrained")["frame"].tolist() == notes.asked


def test_a_trusted_mask_carries_an_object_that_the_priors_lose(stand_in, ious):
    truth = ovals([30, 75, 130, 85, 35, 120], stretch=[1.4, 0.8, 1.7, 1.0, 1.5, 0.7])
    images = scene(truth, [1, 0, 0, 0, 0, 0])
    stand_in(truth)
    assert ious(segment(images, truth, pretrained="off").labels, truth)[1:].mean() < 0.3
    assert ious(segment(images, truth).labels, truth).min() > 0.9


def test_a_mask_that_the_network_doubts_changes_nothing(stand_in):
    truth = ovals(40 + 2 * np.arange(8))
    stand_in(np.roll(truth, 9, axis=1), quality=0.55)
    result, without = (segment(scene(truth), truth, pretrained=choice) for choice in ("auto", "off"))
    assert not result.table["pretrained"].any()
    assert np.array_equal(result.labels, without.labels)


def test_hidden_parts_stay_with_the_priors_and_out_of_the_memory(stand_in, ious, monkeypatch):
    monkeypatch.setattr("napari_shape_dynamics.evidence.pretrained.schedule.MAX_INTERVAL", 1)
    truth = ovals(30 + 4 * np.arange(24))
    images, showing = scene(truth), truth.copy()
    images[..., 70:90], showing[..., 70:90] = np.nan, 0
    notes = stand_in(showing)
    result = segment(images, truth)
    assert ious(showing, truth).min() < 0.4 and ious(result.labels, truth).min() > 0.85
    assert notes.remembered and ious(showing, truth)[notes.remembered].min() > 0.9


def test_a_mask_on_another_tracked_object_is_dropped(stand_in, worst_iou):
    truth = ovals(40 + np.arange(6)) + 2 * ovals(90 + np.arange(6))
    stand_in(np.where(truth == 2, 1, 0) + 2 * (truth == 1))
    assert worst_iou(segment(scene(truth), truth).labels, truth) > 0.9


def test_an_object_that_comes_back_is_found_in_its_first_frame(stand_in, ious):
    truth = ovals([30, 34, 38, *[0] * 9, 120, 124])
    truth[3:12] = 0
    stand_in(truth)
    result = segment(scene(truth, [1, 1, 0.2, *[0.2] * 11]), truth)
    assert ious(result.labels[12:], truth[12:]).min() > 0.9
    assert "seen" not in result.table["status"][3:12].tolist()


def test_a_result_teaches_a_model_its_trusted_outlines(stand_in):
    t = np.arange(40)
    truth = ovals(30 + 2 * t, stretch=1.3 + 0.4 * np.sin(0.6 * t))
    images, showing = scene(truth), truth.copy()
    images[20:23], showing[20:23] = np.nan, 0
    stand_in(showing)
    model = nsd.fit(segment(images, truth), appearance="histogram")
    assert model.prior == "ar" and model.appearance is not None
    assert {int(frame) for path in model.paths for frame in path.frames} == set(range(40)) - {20, 21, 22}


def test_two_parts_are_no_daughters_if_the_network_sees_one_body(stand_in):
    t = np.arange(14)
    showing = ovals(70 - 1.5 * t, stretch=1.0) | ovals(86 + 1.5 * t, stretch=1.0)
    body = showing.copy()
    body[:, 30:42, 60:96] = 1
    stand_in(body)
    assert segment(scene(showing), showing, pretrained="off").lineage["parent"].any()
    assert segment(scene(showing), showing).lineage["label"].tolist() == [1]
    stand_in(showing)
    assert segment(scene(showing), showing).lineage["parent"].any()


def test_the_real_network_serves_an_update_and_a_repair(network, ious):
    truth = ovals(40 + 5 * np.arange(8))
    images = scene(truth)
    result = segment(images[:3] * np.reshape([1, np.nan, np.nan], (3, 1, 1)), truth[:3], pretrained="off")
    result.movie = replace(result.movie, data=images[:3])
    result.settings = replace(result.settings, pretrained="on")
    result.correct(1, 1, truth[1] > 0)
    assert nsd.update(result).table["pretrained"].tolist() == [False, False, True]
    assert ious(result.labels[1:], truth[1:3]).min() > 0.9
    spoiled = truth.copy()
    spoiled[4] = 0
    repaired = nsd.repair(images, spoiled, pretrained="on").result
    assert repaired.table.query("pretrained")["frame"].tolist() == [4]
    assert ious(repaired.labels, truth).min() > 0.9
