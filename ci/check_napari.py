"""Check the napari example of the last commit, without a screen.

It installs napari in an empty environment, and runs `paint_in_napari.py` there. It needs `xvfb-run` and the
libraries of Qt and OpenGL. On Debian:

    apt-get install xvfb xauth libgl1 libgl1-mesa-dri libglx-mesa0 libegl1 libdbus-1-3 libfontconfig1 \\
        libglib2.0-0 libxkbcommon-x11-0 libxcb-{cursor0,icccm4,keysyms1,shape0,image0,render-util0,xinerama0}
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
