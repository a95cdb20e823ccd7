"""The pages on the method and the architecture name only what exists, and leave no equation out."""

import pkgutil
import re
from pathlib import Path

import pytest

import napari_shape_dynamics as nsd

ROOT, PACKAGE = Path(__file__).parents[1], Path(nsd.__file__).parent


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def exists(name):
    if name.endswith(("/", ".py", ".toml")):
        return (PACKAGE / name).exists() or (ROOT / name).exists()
    try:
        pkgutil.resolve_name(f"{nsd.__name__}.{name}")
    except (AttributeError, ImportError):
        return False
    return True


@pytest.mark.parametrize("name", ["method.md", "architecture.md"])
def test_each_function_and_file_that_is_named_exists(name):
    names = re.findall(r"`((?:\w+/)*\w+(?:\.\w+)+|\w+/)`", page(name))
    assert len(names) > 20
    assert [name for name in names if not exists(name)] == []


@pytest.mark.parametrize(("year", "last"), [(2007, 16), (2004, 15)])
def test_each_equation_has_a_function(year, last):
    section = page("method.md").split(f"## Equations of {year}")[1].split("\n#")[0]
    numbers = ", ".join(re.findall(r"^\| ([\d, ]+) \|.*`\w+\.", section, re.MULTILINE))
    assert sorted(map(int, numbers.split(","))) == list(range(1, last + 1))
