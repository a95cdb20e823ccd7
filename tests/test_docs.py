"""The Python examples of each page run in order, in a folder that holds the files of `example_folder`."""

import re
import sys
from pathlib import Path

import pytest
import tifffile

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def example_folder(tmp_path, monkeypatch, pair, pair_model):
    monkeypatch.chdir(tmp_path)
    for file, pixels in ("movie.tif", pair.images), ("painted.tif", pair.truth), ("seeds.tif", pair.seeds):
        tifffile.imwrite(file, pixels, metadata={"axes": "TYX"})
    pair_model.save("model.npz")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name
)
def test_examples_run(page, example_folder, qapp):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    try:
        for example in EXAMPLE.finditer(text):
            # Blank lines make a traceback point at the page's own line.
            exec(compile("\n" * text.count("\n", 0, example.start(1)) + example[1], str(page), "exec"), names)
    finally:
        if "napari" in sys.modules:
            sys.modules["napari"].Viewer.close_all()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)#"\s]+)', EXAMPLE.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
