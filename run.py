"""Set up this checkout in .venv, and run one job there. Needs only Python 3.11 or later.

python run.py demo [--output DIR]          fit and segment the walker sample, and show it in napari
python run.py test [PYTEST ARGS]           the tests, viewer tests included
python run.py lint                         ruff, mypy, import levels and the napari manifest
python run.py benchmark [ROWS]             the speed table
python run.py benchmark accuracy FOLDER    score a set in the DAVIS or Cell Tracking Challenge layout

On Debian and Ubuntu, system libraries that Qt lacks are installed with apt-get, through sudo.
Without an NVIDIA GPU, torch is installed in its build for the CPU.
"""

import ctypes.util
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
# What a viewer needs on Linux: each library, and the Debian packages that bring it.
LIBRARIES = {
    "GL": "libgl1 libgl1-mesa-dri",
    "EGL": "libegl1",
    "glib-2.0": "libglib2.0-0",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1 fonts-dejavu-core",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-shape": "libxcb-shape0",
}
TORCH = "torch==2.13.0"  # within the range in pyproject.toml
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
JOBS = {
    "demo": [["shape-dynamics", "demo"]],
    "test": [["python", "-m", "pytest"]],
    "lint": [
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["lint-imports", "--no-cache"],
        ["npe2", "validate", "--imports", "napari-shape-dynamics"],
    ],
    "benchmark": [["python", "-m", "benchmarks"]],
}


def call(*command, cwd=ROOT, env=None):
    print("+", *command, flush=True)
    if code := subprocess.call([str(part) for part in command], cwd=cwd, env=env):
        sys.exit(code)


def install_system_packages(job, arguments):
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    writes_files = not display or any(argument.startswith("--output") for argument in arguments)
    missing = [] if importlib.util.find_spec("ensurepip") else ["python3-venv"]
    if not (job == "demo" and writes_files):
        missing += [packages for name, packages in LIBRARIES.items() if not ctypes.util.find_library(name)]
        if not display and not (shutil.which("xvfb-run") and shutil.which("xauth")):
            missing.append("xvfb xauth")
    if missing and not shutil.which("apt-get"):
        sys.exit(f"Install your system's equivalents of these Debian packages first: {' '.join(missing)}")
    if missing:
        apt = [*["sudo"] * (os.geteuid() != 0), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        call(*apt, "update")
        call(*apt, "install", "--yes", "--no-install-recommends", *" ".join(missing).split())


def has_nvidia_gpu():
    tool = shutil.which("nvidia-smi")
    return bool(tool) and b"GPU" in subprocess.run([tool, "--list-gpus"], capture_output=True).stdout


def pip_installs(*arguments, quiet=False):
    command = [str(BIN / "python"), "-m", "pip", "install", "--quiet", *arguments]
    print("+", *command, flush=True)
    return not subprocess.run(command, cwd=ROOT, capture_output=quiet).returncode


def install_torch():
    """Whether a torch that suits this machine is installed. PyPI's, for Linux, brings gigabytes of CUDA."""
    if sys.platform != "linux" or has_nvidia_gpu():
        return pip_installs(TORCH)
    # An index or a folder of wheels that pip is set up to use comes first.
    return pip_installs(f"{TORCH}+cpu", quiet=True) or pip_installs(f"{TORCH}+cpu", "--index-url", CPU_INDEX)


def install_project():
    """Does nothing if .venv was made from today's pyproject.toml."""
    wanted, installed = (ROOT / "pyproject.toml").read_bytes(), VENV / "installed.toml"
    if not installed.exists() or installed.read_bytes() != wanted:
        call(sys.executable, "-m", "venv", VENV)
        print("Installing napari and the other dependencies. This takes a few minutes, once.")
        whole = install_torch()
        extras = "qt,test,lint" + ",pretrained" * whole
        call(BIN / "python", "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]")
        if whole:
            installed.write_bytes(wanted)
        else:
            print("torch could not be installed, so the pretrained network is left out until the next run.")


def main():
    job, *arguments = sys.argv[1:] or [""]
    if job not in JOBS or sys.version_info < (3, 11):
        sys.exit(__doc__)
    if sys.platform == "linux":
        install_system_packages(job, arguments)
    install_project()
    # These two take paths, which are relative to where the user is.
    cwd = Path.cwd() if job in ("demo", "benchmark") else ROOT
    env = os.environ | {"PYTHONPATH": str(ROOT)} if job == "benchmark" else None
    for program, *rest in JOBS[job]:
        call(BIN / program, *rest, *arguments, cwd=cwd, env=env)


if __name__ == "__main__":
    main()
