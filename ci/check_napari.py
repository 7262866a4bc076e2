"""Check the napari example of the last commit, without a screen.

It installs napari in an empty environment, and runs `paint_in_napari.py` there. It needs `xvfb-run` and the
libraries of Qt and OpenGL, which the manual's page on contributing lists.
"""

import sys
import tempfile
from pathlib import Path

from environments import clone, make_venv, pip_install, run


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        source, python = clone(folder), make_venv(sys.executable, folder / "napari")
        pip_install(python, source, "napari", "PySide6-Essentials", cwd=folder)
        run("xvfb-run", "--auto-servernum", python, source / "ci" / "paint_in_napari.py", cwd=folder)


if __name__ == "__main__":
    main()
