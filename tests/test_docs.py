"""The examples of each page run in order, in a folder that holds the files of `example_folder`."""

import re
import shlex
import sys
from pathlib import Path

import pytest
import tifffile

from napari_shape_dynamics import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh|csv)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^shape-dynamics (.*)", re.MULTILINE)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def example_folder(tmp_path, monkeypatch, pair, pair_model):
    monkeypatch.chdir(tmp_path)
    files = {"movie.tif": pair.images, "painted.tif": pair.truth, "seeds.tif": pair.seeds}
    files["masks.tif"] = pair.truth
    for movie in "ab":
        files |= {f"movies/{movie}.tif": pair.images, f"seeds/{movie}_seeds.tif": pair.seeds}
    for file, pixels in files.items():
        Path(file).parent.mkdir(exist_ok=True)
        tifffile.imwrite(file, pixels, metadata={"axes": "TYX"})
    pair_model.save("model.npz")


def run_command(line):
    """One that would wait for a person, or for a scheduler that the test did not start, is only parsed."""
    arguments = shlex.split(line, comments=True)
    options = cli.build_parser().parse_args(arguments)
    if not (arguments == ["demo"] or getattr(options, "scheduler", None)):
        assert cli.main([*arguments, "--traceback"]) == 0


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name
)
def test_examples_run(page, example_folder, qapp):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    try:
        for example in EXAMPLE.finditer(text):
            language, code = example.groups()
            if language == "python":
                # Blank lines make a traceback point at the page's own line.
                exec(compile("\n" * text.count("\n", 0, example.start(2)) + code, str(page), "exec"), names)
            elif language == "csv":
                Path("modes.csv").write_text(code, "utf-8")
            else:
                for line in COMMAND.findall(code):
                    run_command(line)
    finally:
        if "napari" in sys.modules:
            sys.modules["napari"].Viewer.close_all()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)#"\s]+)', EXAMPLE.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
