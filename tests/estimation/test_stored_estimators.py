"""Estimators that were fitted and stored with a release open whole, and give the same results today.

tests/stored/make.py stores the present release's.
"""

import inspect
import io
import json
import pickle
import zipfile

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn.base import clone

import sklearn_areascale as areascale
from sklearn_areascale._estimation.stored import StoredEstimator
from tests.stored.make import FOLDER, output

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore:.*peak"
)
every_release = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.joblib")), ids=lambda path: path.stem)


def assert_same(actual, expected):
    assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def assert_whole(model):
    """It has every parameter, and a copy stored today is not migrated again."""
    assert repr(clone(model)) == repr(model) == repr(pickle.loads(pickle.dumps(model)))
    assert set(model.get_params(deep=False)) == set(inspect.signature(type(model)).parameters)


def test_every_estimator_of_the_first_release():
    cases = pickle.loads((FOLDER / "0.1.0.pickle").read_bytes())
    assert len({type(model) for model, _, _ in cases}) == 6
    for model, X, expected in cases:
        method = "predict" if hasattr(model, "predict") else "transform"
        assert_same(getattr(model, method)(X), expected)
        assert_same(getattr(pickle.loads(pickle.dumps(model)), method)(X), expected)
        assert_whole(model)
        assert_same(getattr(clone(model).fit(X), method)(X), getattr(model.fit(X), method)(X))


@every_release
def test_stored_models_give_their_stored_results(path):
    for model, _, _, X, expected in joblib.load(path):
        assert_same(output(model, X), expected)
        assert_whole(model)


@every_release
def test_stored_models_refit_to_the_same_results(path):
    for model, X, y, new, expected in joblib.load(path):
        if isinstance(X, list) and X[0].ndim == 3:
            # A thin volume now needs a channel axis at fit.
            continue
        again = output(clone(model).fit(X, y), new)
        assert_same(output(model.fit(X, y), new), again)
        # The sampler has learnt to choose better, and other dtypes are now brought to the scale of fit.
        # A network's training, and the signs of principal axes, are the same only on one build of NumPy.
        trained = repr(model).startswith(("PixelClassifier(unlabeled", "Scribble", "Texture"))
        trained |= "PCA" in repr(model)
        if not trained and "Sampler" not in repr(model) and np.asarray(X).dtype == np.asarray(new).dtype:
            assert_same(again, expected)


@every_release
def test_models_stored_with_skops(path):
    file = path.with_suffix(".skops")
    protocols = [
        json.loads(zipfile.ZipFile(each).read("schema.json"))["protocol"]
        for each in (file, io.BytesIO(skops.io.dumps(None)))
    ]
    if protocols[0] > protocols[1]:
        pytest.skip("stored by a newer skops")
    models = skops.io.load(file, skops.io.get_untrusted_types(file=file))
    assert len(models) >= 15
    for model, (_, _, _, X, expected) in zip(models, joblib.load(path), strict=False):
        assert_same(output(model, X), expected)
        assert_whole(model)


def test_a_change_of_a_default_does_not_reach_a_stored_model(monkeypatch):
    initialiser = areascale.HatFeatures.__init__
    monkeypatch.setitem(initialiser.__kwdefaults__, "areas", (3, 30))
    assert areascale.HatFeatures().areas == (3, 30)
    model, X, expected = pickle.loads((FOLDER / "0.1.0.pickle").read_bytes())[2]
    assert_same(model.transform(X), expected)
    assert_same(clone(model).fit_transform(X), expected)


@pytest.mark.parametrize("name", [name for name in areascale.__all__ if name[0].isupper()])
def test_every_estimator_is_migrated(name):
    assert issubclass(getattr(areascale, name), StoredEstimator)


@pytest.mark.parametrize("version", ["0.10.0", "99.0.0"])
def test_a_model_of_a_newer_release_gives_a_warning(version):
    state = areascale.FuzzyCMeans().__getstate__() | {"_areascale_version": version}
    with pytest.warns(UserWarning, match=f"stored by sklearn_areascale {version}, which is newer"):
        areascale.FuzzyCMeans().__setstate__(state)
