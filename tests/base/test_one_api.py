"""Siblings take the same parameters, with the same meanings."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, VotingClassifier
from sklearn.pipeline import make_union
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import sklearn_areascale as areascale
from sklearn_areascale import (
    AOCScaleSpace,
    ChannelTransformer,
    FuzzyCMeans,
    GaussianFeatures,
    HatFeatures,
    HatProfiles,
    ObjectSegmenter,
    PixelClassifier,
    PixelFeatures,
    ScribbleNetwork,
    SizeSegmenter,
    TextureClassifier,
)
from sklearn_areascale.datasets import make_coins
from tests.inputs.test_alone_or_in_a_batch import MODELS

IMAGE, TRUTH = make_coins((24, 26), areas=(20, 60), counts=1, random_state=0)
VOLUME, LABELS = np.stack([IMAGE] * 6), np.stack([TRUTH + 1] * 6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_estimator_of_images_has_the_shared_parameters_and_attributes(model):
    parameters = inspect.signature(type(model)).parameters
    assert (parameters["n_jobs"].default, parameters["verbose"].default) == (None, False)
    images = [IMAGE[..., np.newaxis] if model.channel_axis else IMAGE] * 2
    fitted = clone(model).fit(images, [0, 1] if isinstance(model, TextureClassifier) else [TRUTH] * 2)
    assert (fitted.n_dims_in_, fitted.n_channels_in_) == (2, 1)


def test_a_pixel_classifier_hands_its_spacing_and_connectivity_to_the_transformer():
    options, network = {"spacing": (2, 0.5, 0.5), "connectivity": 3}, ScribbleNetwork(n_steps=20)
    by_hand = make_union(HatProfiles(**options), GaussianFeatures(spacing=options["spacing"]))
    expected = PixelClassifier(by_hand, network).fit([VOLUME], [LABELS]).predict_proba([VOLUME])[0]
    model = PixelClassifier(estimator=network, **options).fit(VOLUME, LABELS)
    assert_array_equal(model.predict_proba(VOLUME), expected)
    with pytest.raises(ValueError, match="Set it on one of them"):
        PixelClassifier(by_hand, spacing=1).fit([VOLUME], [LABELS])


def test_a_texture_classifier_hands_on_its_connectivity():
    model = TextureClassifier(connectivity=2, n_copies=0).fit([IMAGE, IMAGE // 2], [0, 1])
    assert model.transformer_.connectivity == 2


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (PixelClassifier(AOCScaleSpace()).set_params(estimator__n_steps=5), IMAGE, TRUTH + 1),
        (TextureClassifier(HatFeatures(areas=(4,)), n_copies=2), [IMAGE, IMAGE.T // 2], [0, 1]),
        (ScribbleNetwork(n_steps=5), IMAGE, np.arange(24) % 2),
        (FuzzyCMeans(6, n_init=1, max_iter=1), IMAGE, None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_seed_repeats_and_none_is_fresh(model, X, y):
    def result(seed):
        return clone(model).set_params(random_state=seed).fit(X, y).predict_proba(X)

    assert_array_equal(result(1), result(1))
    assert not np.array_equal(result(1), result(2)) and not np.array_equal(result(None), result(None))


def test_only_unseeded_parts_are_seeded_and_each_differently():
    members = [
        (str(at), ExtraTreesClassifier(1, random_state=seed)) for at, seed in enumerate([None, 7, None])
    ]
    model = PixelClassifier(AOCScaleSpace(), VotingClassifier(members)).fit(IMAGE, TRUTH + 1)
    assert [each.random_state for each in model.estimator_.estimators_] == [0, 7, 1]


class Untaught(ObjectSegmenter):
    """The checks give a y with one number for each row, which is no label image."""

    def _fit(self, batch, y):
        return super()._fit(batch, None)


def expected_failures(estimator):
    if isinstance(estimator, PixelFeatures):
        names = ["check_transformer_general", "check_transformer_data_not_an_array"]
        return dict.fromkeys(
            [*names, "check_methods_sample_order_invariance"], "it gives a row for each pixel"
        )
    return dict.fromkeys(
        ["check_fit_score_takes_y", "check_pipeline_consistency"], "y has a label for each pixel"
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        PixelFeatures(np.abs, image_shape=(-1,)),
        SizeSegmenter(image_shape=(-1,)),
        Untaught(image_shape=(-1,)),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_transformers_unfitted",
        "check_get_feature_names_out_error",
    ],
)
def test_a_channel_transformer_passes_the_checks_that_need_no_table(check):
    getattr(estimator_checks, check)("ChannelTransformer", ChannelTransformer(PCA()))


def test_no_package_has_more_than_16_modules():
    for init in Path(areascale.__file__).parent.rglob("__init__.py"):
        assert len([*init.parent.glob("*.py"), *init.parent.glob("*.pyx")]) <= 16, init.parent
