"""Estimators that were fitted and stored with a release open whole, and give the same results today.

tests/stored/make.py stores the present release's.
"""

import inspect
import io
import json
import pickle
import subprocess
import sys
import zipfile

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn.base import clone

import sklearn_areascale as areascale
from sklearn_areascale._base.stored import StoredEstimator
from sklearn_areascale.metrics import object_f1
from tests.stored.make import FOLDER, output

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore:.*peak"
)
every_release = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.joblib")), ids=lambda path: path.stem)


def assert_same(actual, expected, model=None):
    if isinstance(model, areascale.ObjectSegmenter):
        assert object_f1(expected, actual) == 1
    elif isinstance(model, areascale.SizeSegmenter):
        # The object finder may improve, which moves outlines.
        assert np.mean(actual == expected) > 0.98
    else:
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
        assert_same(output(model, X), expected, model)
        assert_whole(model)


# The cases, by their place in each release's file, that a refit does not repeat exactly, and why.
REFITS_OTHERWISE = {
    "0.1.0-models": {
        5: "the sampler has chosen other scales since 0.2.0",
        12: "floats from 0 to 1 have been converted since 0.2.0",
        13: "floats have been cast since 0.2.0",
        14: "a thin volume has needed a channel axis since 0.2.0",
    },
    "0.2.0-models": {18: "the network has been blended with trees since 0.3.0"},
    "0.3.0-models": {},
}
# Training a network, and the signs of principal axes, are the same only on one build of NumPy.
REFITS_TO_THE_SAME_LABELS = {
    "0.1.0-models": set(),
    "0.2.0-models": {13, 14, 21},
    "0.3.0-models": {13, 14, 18, 21},
}


@every_release
def test_stored_models_refit_to_the_same_results(path):
    for at, (model, X, y, new, expected) in enumerate(joblib.load(path)):
        if at in REFITS_OTHERWISE[path.stem]:
            # The list must not outlive its reasons.
            with pytest.raises((AssertionError, ValueError)):
                assert_same(output(model.fit(X, y), new), expected)
            continue
        again = output(clone(model).fit(X, y), new)
        assert_same(output(model.fit(X, y), new), again)
        if at in REFITS_TO_THE_SAME_LABELS[path.stem]:
            assert np.mean(again.argmax(axis=-1) == expected.argmax(axis=-1)) > 0.95
        else:
            assert_same(again, expected, model)


# These names are part of the stored format. One that moves goes into `MOVED_MODULES`.
STORED_MODULES = {
    *("_aoc_scale_space", "_channel_transformer", "_fuzzy_cmeans", "_gaussian_features"),
    *("_granulometry_sampler", "_hat_features", "_hat_profiles", "_icm_segmenter", "_pixel_classifier"),
    *("_pixel_features", "_scribble_network", "_size_segmenter", "_texture_classifier"),
    *("_object_segmenter", "_two_expert_classifier", "_pixels.foreign", "metrics._scorer"),
}


def test_a_stored_size_segmenter_keeps_its_polarity_and_edges():
    model = joblib.load(FOLDER / "0.2.0-models.joblib")[20][0]
    (edge,) = model.edges_
    image, truth = areascale.datasets.make_coins(areas=(edge / 2, edge * 2), counts=9, random_state=0)
    assert model.polarity_ == "top" and np.mean(model.predict(image) == truth) > 0.98
    assert not (model.predict(255 - image) * truth).any()


def test_a_stored_texture_classifier_keeps_its_changes_and_describes_large_images_whole():
    model = joblib.load(FOLDER / "0.2.0-models.joblib")[21][0]
    image = np.random.default_rng(0).integers(256, size=(100, 100), dtype=np.uint8)
    assert model.changes == "all" and len(model.changes_) == 6
    whole = model.estimator_.predict_proba(model.transformer_.transform([image]))
    assert_allclose(model.predict_proba([image]), whole)


def test_the_modules_that_a_stored_file_may_name():
    named = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    models = [model.fit(X, y) for model, X, y, *_ in joblib.load(FOLDER / "0.3.0-models.joblib")]
    Reader(io.BytesIO(pickle.dumps(models))).load()
    prefix = "sklearn_areascale."
    assert {name.removeprefix(prefix) for name in named if name.startswith(prefix)} == STORED_MODULES


@pytest.mark.parametrize("name", ["texture_model\nTwoExpertClassifier", "foreign\ncall_on_images"])
def test_a_moved_name_is_found_by_a_process_that_has_imported_nothing(name):
    stored = f"csklearn_areascale._estimation.{name}\n.".encode()
    subprocess.run([sys.executable, "-c", f"import pickle; pickle.loads({stored!r})"], check=True)


def test_sizes_that_a_release_resolved_at_each_call_are_stored(monkeypatch):
    for kind in (areascale.HatProfiles, areascale.GaussianFeatures):
        monkeypatch.delattr(kind, "_resolve_sizes")
    cases = joblib.load(FOLDER / "0.2.0-models.joblib")
    for model, _, _, X, expected in (cases[13], cases[16], cases[17]):
        assert_same(output(model, X), expected, model)
    assert cases[16][0].areas_.tolist() == [4**n for n in range(1, 9)]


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
        assert_same(output(model, X), expected, model)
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
