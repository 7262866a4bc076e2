"""The manual's scripts from files to results, run as they are printed."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine

from sklearn_areascale.datasets import load_image, make_coins, save_image

PAGE = Path(__file__).parents[1] / "doc" / "how_to.rst"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}

    def run(name):
        script = re.search(rf":name: {name}\n\n((?:   .*\n|\n)+)", PAGE.read_text("utf-8"))[1]
        assert len(script.strip().splitlines()) < 20
        exec(textwrap.dedent(script), variables)
        return variables

    return run


def test_a_folder_of_micrographs_to_a_table(run):
    Path("micrographs").mkdir()
    for count in (0, 4, 7):
        image = make_coins(areas=(300,), counts=count, random_state=count)[0].astype("u2") * 16
        options = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micron"}}
        tifffile.imwrite(f"micrographs/plate {count}.tif", image, **options)
    image[:, :3] = 0
    masked = np.ma.masked_equal((image // 16).astype("u1"), 0)
    save_image("micrographs/plate 7.tiff", masked, spacing=0.5, unit="um")
    run("folder-to-table")
    table = pd.read_csv("results/objects.csv")
    assert table["image"].value_counts().to_dict() == {"plate 7.tif": 7, "plate 7.tiff": 7, "plate 4.tif": 4}
    assert_allclose(table["area"], 300 / 4, rtol=0.1)
    labels = load_image("results/plate 7.tif.labels.tif")
    assert (labels.image.max(), labels.spacing, labels.unit) == (7, (0.5, 0.5), "um")
    assert np.all(
        np.asarray(PIL.Image.open("results/plate 7.tiff.overlay.png")) == (255, 255, 0), axis=-1
    ).any()


def write_raster(path, bands, transform, nodata=None):
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, "EPSG:32633", transform, bands.dtype, nodata
    ) as file:
        file.write(bands)


def test_a_geotiff_and_a_few_labels_to_a_classified_geotiff_and_a_saved_model(run):
    random, grid = np.random.default_rng(0), Affine(10, 0, 5e5, 0, -10, 4e6)
    truth = (1 + np.add.outer(np.arange(64) // 32, np.arange(80) // 40)).astype("u1")
    scene = (random.integers(500, 3000, (5, 4))[:, truth] + random.normal(0, 60, (5, 64, 80))).astype("i2")
    scene[:, :6] = -9999
    write_raster("scene.tif", scene, grid, -9999)
    sparse = truth * (random.random(truth.shape) < 0.05)
    write_raster("labels.tif", sparse[None, 8:, 10:], Affine(10, 0, 5e5 + 100, 0, -10, 4e6 - 80))
    variables = run("classified-geotiff")
    with rasterio.open("classes.tif") as file:
        assert (file.crs.to_epsg(), file.transform, file.nodata, file.dtypes) == (32633, grid, 0, ("uint8",))
        classes = file.read(1)
    assert not classes[:6].any() and np.mean(classes[6:] == truth[6:]) > 0.97
    assert_array_equal(run("saved-model")["model"].predict(variables["scene"]), classes)
