"""Each kind of altered copy changes what it says, and nothing else."""

import numpy as np
import pytest
from scipy import fft
from skimage import data

from sklearn_areascale import TextureClassifier
from sklearn_areascale._textures import augmentation as altered_copies

STRIPES = np.sin(2 * np.pi * np.indices((96, 96))[0] / 8) / 10 + 0.5


def copies(image, changes, **options):
    return TextureClassifier(changes=changes, n_copies=12, **options).fit([image], [0]).altered_copies(image)


def describe(image):
    """The stripes' direction, period and height, and the mean level."""
    amplitudes = np.abs(fft.rfft2(image - image.mean(), (512, 512)))
    row, column = np.unravel_index(amplitudes.argmax(), amplitudes.shape)
    down, across = abs(fft.fftfreq(512)[row]), column / 512
    return np.arctan2(across, down), 1 / np.hypot(down, across), image.std(), image.mean()


@pytest.mark.parametrize(
    ("change", "varied"),
    [
        ("turn", ["direction"]),
        ("zoom", ["period"]),
        ("tilt", ["direction", "period"]),
        ("blur", ["height"]),
        ("light", ["height", "mean"]),
    ],
)
def test_a_change_varies_only_its_own_properties(change, varied):
    ranges = np.ptp([describe(copy) for copy in copies(STRIPES, change)], axis=0)
    names = np.array(["direction", "period", "height", "mean"])
    assert names[ranges > [0.05, 0.4, 0.015, 0.02]].tolist() == varied


def test_noise_roughens_some_copies():
    roughness = [np.diff(copy, axis=1).std() for copy in copies(STRIPES, "noise")]
    assert min(roughness) == 0
    assert 0.01 < max(roughness) < 0.1


@pytest.mark.parametrize("offset", [290, -1e5])
def test_shading_and_noise_do_not_drown_a_texture_that_is_far_from_zero(offset):
    for copy in copies(STRIPES + offset, ["light", "noise"]):
        assert copy.std() < 4 * STRIPES.std()


def test_a_mask_moves_with_its_image_and_leaves_no_rim():
    rows, columns = np.indices((64, 64))
    flat = np.ma.MaskedArray(np.where(rows < 32, 50, 200).astype(np.uint8), (rows + columns) % 40 < 6)
    for copy in copies(flat, ["turn", "zoom", "tilt"]):
        assert 0 < copy.mask.mean() < 0.4
        assert np.isin(copy.compressed(), (50, 200)).mean() > 0.75


def test_slabs_leave_no_seams_and_large_images_are_cut(monkeypatch):
    image = data.gravel()[:80, :90].reshape(16, 18, 25)
    expected = copies(image, "turn")
    monkeypatch.setattr(altered_copies, "SLAB", 500)
    for copy, whole in zip(copies(image, "turn"), expected, strict=True):
        np.testing.assert_allclose(copy * 1.0, whole, atol=1)
    monkeypatch.setattr(altered_copies, "MAX_PIXELS", 1000)
    assert max(copy.size for copy in copies(image.reshape(80, 90), "turn")) <= 1000
