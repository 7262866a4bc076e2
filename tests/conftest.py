import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded and quick by default. EXAMPLES_PER_PROPERTY asks for a longer search.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES_PER_PROPERTY", "100")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """A function from a data set's name to its folder, which skips the test where there is none."""

    def folder(name):
        home = os.environ.get("SKLEARN_AREASCALE_DATA")
        if not home or not (Path(home) / name).is_dir():
            pytest.skip(f"needs {name}/ in the folder named by SKLEARN_AREASCALE_DATA")
        return Path(home) / name

    return folder
