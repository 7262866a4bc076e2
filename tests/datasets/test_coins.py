import numpy as np
import pytest
from scipy import ndimage

from sklearn_areascale.datasets import make_coins


@pytest.mark.parametrize(
    ("shape", "areas", "counts"),
    [((160, 160), (290, 670), (5, 3)), ((90, 200), (900, 100, 300), (2, 7, 3)), ((40, 40, 40), (500,), (3,))],
)
def test_labels_hold_the_coins_asked_for(shape, areas, counts):
    image, labels = make_coins(shape, areas=areas, counts=counts, random_state=0)
    assert image.shape == labels.shape == shape
    assert ndimage.label(labels, np.ones((3,) * len(shape)))[1] == sum(counts)
    for kind, (area, count) in enumerate(zip(areas, counts, strict=True), start=1):
        found = np.bincount(ndimage.label(labels == kind)[0].ravel())[1:]
        np.testing.assert_allclose(found, [area] * count, rtol=0.06)


@pytest.mark.parametrize("dark", [False, True])
def test_kinds_are_equally_bright(dark):
    image, labels = make_coins(dark=dark, random_state=0)
    background, small, large = ndimage.median(image.astype(float), labels, [0, 1, 2])
    assert abs(small - large) < 10
    assert (small - background) * (-1 if dark else 1) > 90


def test_impulse_noise_hits_its_share_of_the_same_scene():
    clean, _ = make_coins(random_state=1)
    noisy, _ = make_coins(impulse_noise=0.05, random_state=1)
    assert np.mean(clean != noisy) == pytest.approx(0.05, abs=0.005)
    assert set(noisy[clean != noisy]) == {0, 255}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"counts": 100}, "Could not place"),
        ({"shape": (10, 500)}, "Could not place"),
        ({"counts": (1, 2, 3)}, "one for each"),
        ({"areas": (0, 5)}, "areas must"),
        ({"shape": (10.5, 4)}, "shape must"),
        ({"noise": -1}, "noise must"),
        ({"impulse_noise": 5}, "share of the pixels"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(ValueError, match=message):
        make_coins(**parameters, random_state=0)
