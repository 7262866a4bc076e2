"""With warm_start, no window is described twice, and nothing stale is ever used."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_areascale import AOCScaleSpace, HatProfiles, PixelClassifier, PixelFeatures, ScribbleNetwork
from sklearn_areascale._scribbles.planes import PlaneTransformer
from tests.scribbles.test_defaults import discs, scatter

IMAGE, TRUTH = discs(0, (64, 64))
FIRST, SECOND = scatter(TRUTH, (30, 30, 30)), scatter(TRUTH, (60, 40, 30))


def counting(calls, **params):
    """A model whose features note the shape of each window that they describe."""
    features = PixelFeatures(lambda window: calls.append(window.shape) or window * 1.0, margin=1)
    return PixelClassifier(features, GaussianNB(), unlabeled=0, warm_start=True, **params)


def test_a_correction_describes_nothing_and_gives_a_fresh_fits_map(monkeypatch):
    model = PixelClassifier(estimator=ScribbleNetwork(n_steps=30), unlabeled=0)
    fresh = model.fit(IMAGE, SECOND).predict_proba(IMAGE)
    model.set_params(warm_start=True).fit(IMAGE, FIRST)
    monkeypatch.delattr(PlaneTransformer, "_describe_planes")
    assert_array_equal(model.fit(IMAGE.copy(), SECOND).predict_proba(IMAGE.copy()), fresh)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_only_the_window_that_changed_is_described_again(n_jobs):
    calls, image = [], np.random.default_rng(0).random((8, 1536))
    labels = (1 + (image > 0.5)) * (np.arange(1536) < 9)
    model = counting(calls, n_jobs=n_jobs).fit(image, labels)
    before = model.predict(image)
    calls.clear()
    model.fit(image, 1 + (image > 0.5)).predict(image)
    assert not calls
    image[:, 700:710] = 1 - image[:, 700:710]
    assert (model.predict(image) != before)[:, 700:710].mean() > 0.8
    assert len(calls) == 1
    model.predict(np.ma.MaskedArray(image, np.broadcast_to(np.arange(1536) == 1300, image.shape)))
    calls.clear()
    model.predict(np.ma.MaskedArray(image, np.broadcast_to(np.arange(1536) == 1301, image.shape)))
    assert len(calls) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda model, image: image.__setitem__(..., 255 - 2 * image),
        lambda model, image: model.set_params(transformer__smoothing=2),
        lambda model, image: model.transformer.areas.append(900),
        lambda model, image: model.set_params(transformer=AOCScaleSpace((0, 100))),
        lambda model, image: model.set_params(spacing=2),
        lambda model, image: model.set_params(connectivity=2),
    ],
)
def test_other_images_or_parameters_start_afresh(change):
    image, model = IMAGE.copy(), PixelClassifier(HatProfiles([16, 256]), GaussianNB(), 0, warm_start=True)
    change(model.fit(image, FIRST), image)
    expected = clone(model).fit(image, SECOND).predict_proba(image)
    assert_array_equal(model.fit(image, SECOND).predict_proba(image), expected)


def test_the_cache_does_not_see_what_is_written_to_an_image_later():
    image, model = IMAGE.copy(), PixelClassifier(AOCScaleSpace((0,)), GaussianNB(), 0, warm_start=True)
    expected = model.fit(image, FIRST).predict(image)
    image[:] = 0
    assert_array_equal(model.predict(IMAGE), expected)


def test_the_bound_holds_and_a_refit_makes_room():
    calls, images = [], list(np.random.default_rng(0).random((4, 64, 64)))
    with config_context(working_memory=2.5 * images[0].nbytes / 2**20):
        model = counting(calls).fit(images[0], FIRST)
        for _ in range(2):
            calls.clear()
            model.predict(images[:3])
        assert len(calls) == 1
        model.fit(images[0], FIRST).fit(images[0], FIRST).predict(images[3])
        calls.clear()
        model.predict(images[3])
        assert not calls


def test_a_stored_model_holds_no_cache():
    cold = PixelClassifier(HatProfiles(), GaussianNB(), unlabeled=0)
    warm = clone(cold).set_params(warm_start=True).fit(IMAGE, FIRST)
    stored = pickle.dumps(warm)
    assert len(stored) == len(pickle.dumps(cold.fit(IMAGE, FIRST)))
    assert_array_equal(pickle.loads(stored).fit_predict(IMAGE, SECOND), warm.fit_predict(IMAGE, SECOND))


def test_a_failed_refit_leaves_the_model_as_it_was():
    steps = make_pipeline(AOCScaleSpace((0, 100)), StandardScaler())
    model = PixelClassifier(steps, GaussianNB(), unlabeled=0, warm_start=True).fit(IMAGE, FIRST)
    expected = model.predict_proba(IMAGE)
    with pytest.raises(ValueError, match="priors"):
        model.set_params(estimator__priors=[1]).fit(IMAGE, SECOND)
    assert_array_equal(model.predict_proba(IMAGE), expected)


@pytest.mark.parametrize("estimator", [KMeans(2, random_state=0), GaussianNB()])
@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_clusterers_and_lazy_images_give_what_they_give_cold(estimator, wrap):
    cold = PixelClassifier(AOCScaleSpace((0, 100)), estimator, unlabeled=0)
    X = IMAGE if isinstance(estimator, KMeans) else wrap(IMAGE)
    warm = clone(cold).set_params(warm_start=True).fit(X, FIRST).fit(X, SECOND)
    assert_array_equal(warm.predict(wrap(IMAGE)), cold.fit(X, SECOND).predict(IMAGE))
