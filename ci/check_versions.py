"""Build and test the last commit with the oldest dependencies that it declares, or with the newest."""

import argparse
import tempfile
import tomllib
from pathlib import Path

from environments import clone, make_venv, pip_install, run

INTERPRETERS = {"oldest": "python3.11", "newest": "python3.13"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", choices=INTERPRETERS)
    parser.add_argument(
        "python", nargs="?", help="the interpreter (default: python3.11 or python3.13 on PATH)"
    )
    parser.add_argument(
        "pytest", nargs=argparse.REMAINDER, help="further arguments for pytest, such as: -x tests/datasets"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        source = clone(folder)
        settings = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))
        project, extras = settings["project"], settings["project"]["optional-dependencies"]
        declared = [*settings["build-system"]["requires"], *project["dependencies"]]
        declared += [*extras["plot"], *extras["dask"], *extras["geo"]]
        declared += [tool for tool in extras["test"] if not tool.startswith(project["name"])]
        if arguments.versions == "oldest":
            declared = [requirement.replace(">=", "==") for requirement in declared]

        python = make_venv(arguments.python or INTERPRETERS[arguments.versions], folder / "venv")
        pip_install(python, *declared, cwd=source)
        # Without isolation, the build uses the versions of Cython and setuptools that were just chosen.
        pip_install(python, "--no-build-isolation", "--no-deps", "--editable", ".", cwd=source)
        run(python, "-m", "pip", "freeze", "--exclude-editable", cwd=source)
        run(python, "-m", "pytest", "--quiet", *arguments.pytest, cwd=source)


if __name__ == "__main__":
    main()
