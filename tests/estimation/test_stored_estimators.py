"""Estimators that were fitted and stored with a release give the same results today.

`python -m tests.test_stored_estimators` stores the present release's.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import sklearn_areascale as areascale
from sklearn_areascale.datasets import make_coins

FOLDER = Path(__file__).parents[1] / "stored"


def output(model, X):
    return model.predict(X) if hasattr(model, "predict") else model.transform(X)


def store():
    image = make_coins(random_state=0)[0]
    crop = image[40:72, 40:72].copy()
    clusterer = areascale.FuzzyCMeans(3, random_state=0)
    models = [
        areascale.AOCScaleSpace((0, 100)),
        areascale.GranulometrySampler(max_scale=1000),
        areascale.HatFeatures(),
        areascale.HatFeatures("mean_shift"),
        areascale.ICMSegmenter(random_state=0),
    ]
    cases = [(model.fit(image), crop) for model in models]
    cases.append((areascale.PixelClassifier(models[0], clusterer).fit(crop), crop))
    cases.append((clusterer.fit(crop), crop))
    with (FOLDER / f"{areascale.__version__}.pickle").open("xb") as file:
        pickle.dump([(model, X, output(model, X)) for model, X in cases], file, protocol=4)


@pytest.mark.parametrize("release", ["0.1.0"])
def test_stored_estimators_give_their_stored_results(release):
    cases = pickle.loads((FOLDER / f"{release}.pickle").read_bytes())
    assert len({type(model) for model, _, _ in cases}) == 6
    for model, X, expected in cases:
        np.testing.assert_allclose(output(model, X), expected, rtol=1e-5, atol=1e-6)


if __name__ == "__main__":
    store()
