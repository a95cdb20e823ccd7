import runpy
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(tmp_path):
    """The names of run.py, with a .venv of its own."""
    names = runpy.run_path(str(ROOT / "run.py"))["main"].__globals__
    names["VENV"] = tmp_path
    return names


@pytest.mark.parametrize(
    "platform, gpu, indexes, builds, extra",
    [
        ("linux", False, [True], ["+cpu"], True),
        ("linux", False, [False, True], ["+cpu", "+cpu"], True),
        ("linux", False, [False, False], ["+cpu", "+cpu"], False),
        ("linux", True, [True], [""], True),
        ("darwin", False, [True], [""], True),
    ],
)
def test_cuda_is_installed_only_beside_a_gpu(script, monkeypatch, platform, gpu, indexes, builds, extra):
    asked, calls, answers = [], [], iter(indexes)
    script["pip_installs"] = lambda requirement, *rest, **how: asked.append(requirement) or next(answers)
    script["call"], script["has_nvidia_gpu"] = lambda *command: calls.append(command), lambda: gpu
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        script["install_project"]()
    assert asked == [script["TORCH"] + build for build in builds]
    assert ("pretrained" in calls[-1][-1]) == extra == (script["VENV"] / "installed.toml").exists()


def test_its_torch_is_one_that_the_extra_allows(script):
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"][
        "pretrained"
    ]
    torch = next(own for own in map(Requirement, extra) if own.name == "torch")
    assert script["TORCH"].split("==")[1] in torch.specifier
