"""Check the last commit as users get it: as a wheel built from the sdist, and from a git URL.

Each goes into an empty environment, without extras, and runs the three main jobs from outside the checkout.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from environments import clone, make_venv, pip_install, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", default=sys.executable, help="the interpreter to install for")
    interpreter = parser.parse_args().python

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        source = clone(folder)
        builder = make_venv(interpreter, folder / "builder")
        pip_install(builder, "build", cwd=folder)
        # With neither --sdist nor --wheel, build makes the sdist and then the wheel from it.
        run(builder, "-m", "build", "--quiet", "--outdir", "dist", source, cwd=folder)
        (wheel,) = folder.glob("dist/*.whl")

        for name, requirement in [("wheel", str(wheel)), ("git", f"git+{source.as_uri()}")]:
            python = make_venv(interpreter, folder / name)
            pip_install(python, requirement, cwd=folder)
            run(python, source / "ci" / "main_jobs.py", cwd=folder)


if __name__ == "__main__":
    main()
