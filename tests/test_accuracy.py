"""The scorer of data sets, on generated folders."""

import math

import numpy as np
import pytest
import tifffile
from PIL import Image

from benchmarks import accuracy
from benchmarks.accuracy import ctc, davis
from napari_shape_dynamics import samples


def table(capsys, folder, *options):
    assert accuracy.main([str(folder), "--pretrained", "off", *options]) == 0
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in capsys.readouterr().out.splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def save_davis(root, name, images, masks, palette):
    for part in "JPEGImages", "Annotations":
        (root / part / "480p" / name).mkdir(parents=True)
    for t, (image, mask) in enumerate(zip(images, masks, strict=True)):
        Image.fromarray(image).convert("RGB").save(root / f"JPEGImages/480p/{name}/{t:05}.jpg", quality=95)
        picture = Image.fromarray(mask.astype(np.uint8))
        if palette:
            picture.putpalette(np.arange(768).astype(np.uint8).tobytes())
        picture.save(root / f"Annotations/480p/{name}/{t:05}.png")


def save_list(root, name, text):
    (root / "ImageSets" / name).parent.mkdir(parents=True, exist_ok=True)
    (root / "ImageSets" / name).write_text(text)


@pytest.fixture
def davis_2017(tmp_path, pair):
    """Object 2 is missing from the annotation of frame 2, which is one of the four that are scored."""
    masks = pair.truth[:6].clip(0, 2)
    masks[2][masks[2] == 2], masks[:, 0, :5] = 0, davis.VOID
    for name in "pair", "other":
        save_davis(tmp_path / "DAVIS", name, pair.images[:6], masks, palette=True)
    for year in 2016, 2017:
        save_list(tmp_path / "DAVIS", f"{year}/val.txt", "pair\nother\n")
    return tmp_path


def test_davis_2017_scores_each_object_without_the_first_and_last_frame(davis_2017, capsys):
    one, two, mean = table(capsys, davis_2017, "--sequences", "p*")
    assert [(row["Sequence"], row["Object"]) for row in (one, two)] == [("pair", "1"), ("pair", "2")]
    assert float(one["J"]) > 0.9 and float(one["F"]) > 0.95
    assert 0.9 * 3 / 4 < float(two["J"]) <= 3 / 4
    assert float(mean["J"]) == pytest.approx((float(one["J"]) + float(two["J"])) / 2, abs=0.001)


def test_davis_2016_has_one_object_in_either_download(davis_2017, tmp_path, pair, capsys):
    merged, _ = table(capsys, davis_2017, "--sequences", "pair", "--split", "2016/val")
    assert merged["Object"] == "1"
    save_davis(tmp_path / "old", "pair", pair.images[:4], 255 * (pair.truth[:4] == 1), palette=False)
    lines = [f"/JPEGImages/480p/pair/{t:05}.jpg /Annotations/480p/pair/{t:05}.png \n" for t in range(4)]
    save_list(tmp_path / "old", "480p/val.txt", "".join(lines))
    row, _ = table(capsys, tmp_path / "old", "--shrink", "2")
    assert row["Sequence"] == "pair" and float(row["J"]) > 0.75


def test_boundaries_agree_within_the_tolerance():
    true = np.zeros((150, 200), bool)  # the tolerance is 2 pixels
    true[:, :100] = True
    assert [davis.boundary_f(true & np.roll(true, -n, 1), true) for n in (2, 3)] == [1, 0]
    stray = true | (np.arange(200) >= 190)
    assert davis.boundary_f(stray, true) == pytest.approx(2 / 3)
    nothing = np.zeros_like(true)
    assert (davis.boundary_f(nothing, true), davis.boundary_f(nothing, nothing)) == (0, 1)


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_cell_tracking_challenge_layout(tmp_path, capsys, ndim):
    sample = samples.colony(3, 5, ndim=ndim, radius=6, cycle=math.inf, crowding=0.05)
    root, gold = tmp_path / "Set", sample.truth[3][18] if ndim == 3 else sample.truth[3]
    ctc.write_truth(sample, root / "01_GT" / "TRA")
    files = {f"01/t{t:03}.tif": frame for t, frame in enumerate(sample.images)}
    files |= {f"01_ST/SEG/man_seg{t:03}.tif": frame for t, frame in enumerate(sample.truth)}
    files["01_GT/SEG/man_seg000.tif"] = sample.truth[0] * (sample.truth[0] == 1)
    files[f"01_GT/SEG/man_seg{'_003_018' if ndim == 3 else '003'}.tif"] = np.roll(gold, 1, 0)
    for name, pixels in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(root / name, pixels, photometric="minisblack")
    row, _ = table(capsys, tmp_path)
    assert (row["Sequence"], row["Given"], row["TRA"], row["Divisions"]) == (
        "Set/01",
        "01_ST/SEG",
        "1.000",
        "",
    )
    assert 0.4 < float(row["SEG"]) < float(row["SEG, silver"])


def test_seg_counts_only_outlines_that_cover_most_of_a_cell(tmp_path):
    tifffile.imwrite(tmp_path / "man_seg_001_002.tif", np.array([[1, 1, 1, 0, 5, 5]], np.uint16))
    found = np.array([[[0] * 6], [[0] * 6], [[0, 7, 7, 7, 8, 0]]])
    assert ctc.seg(lambda frame: found, tmp_path) == (2 / 4 + 0) / 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--sequences", "bear"], "no sequence 'bear'. Choose from: pair, other"),
        (["--split", "test"], "2016/val, 2017/val"),
        (["--resolution", "1080p"], "Check --resolution"),
        (["--spacing", "1", "1"], "--spacing does not apply"),
    ],
)
def test_a_wrong_option_names_the_way_out(davis_2017, capsys, options, words):
    assert accuracy.main([str(davis_2017), *options]) == 1
    assert words in capsys.readouterr().err


def test_a_folder_in_neither_layout_is_refused(tmp_path, capsys):
    assert accuracy.main([str(tmp_path)]) == 1
    assert "01 and 01_GT" in capsys.readouterr().err
