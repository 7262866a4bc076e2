"""What the checks in this folder share: a clone of the last commit, and empty virtual environments."""

import os
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def run(*command: str | Path, cwd: Path) -> None:
    """Run a command that must succeed, where it cannot import from the checkout."""
    print("+", *command, flush=True)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=cwd, env=variables, check=True)


def clone(folder: Path) -> Path:
    """Clone the last commit into `folder`, so that no stale or uncommitted file takes part."""
    run("git", "-c", "advice.detachedHead=false", "clone", "--quiet", CHECKOUT, "source", cwd=folder)
    return folder / "source"


def make_venv(interpreter: str, folder: Path) -> Path:
    """Make a virtual environment at `folder`, and return its interpreter."""
    run(interpreter, "-m", "venv", folder, cwd=Path.cwd())
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def pip_install(python: Path, *arguments: str | Path, cwd: Path) -> None:
    """Install into the environment of `python`."""
    options = ["--quiet", "--no-compile", "--disable-pip-version-check"]
    run(python, "-m", "pip", "install", *options, *arguments, cwd=cwd)
