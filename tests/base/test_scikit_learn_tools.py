"""The estimators inside scikit-learn's own tools."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from skimage import data
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from sklearn_areascale import (
    AOCScaleSpace,
    FuzzyCMeans,
    GranulometrySampler,
    HatFeatures,
    ICMSegmenter,
    PixelClassifier,
)
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy_scorer

pytestmark = pytest.mark.filterwarnings("ignore:.*peak")
SCENES, LABEL_MAPS = map(list, zip(*(make_coins(random_state=seed) for seed in range(4)), strict=True))
TRANSFORMERS = [AOCScaleSpace(), GranulometrySampler(), HatFeatures(), HatFeatures("mean_shift")]
ESTIMATORS = [
    *TRANSFORMERS,
    make_pipeline(AOCScaleSpace(), FuzzyCMeans(3, random_state=0)),
    PixelClassifier(GranulometrySampler(), FuzzyCMeans(3, random_state=0)),
    ICMSegmenter(random_state=0),
]
ROW_FOR_ROW = "it expects one output row for each input row, and a pixel transformer gives one for each pixel"


def output(model, images):
    return np.asarray(model.predict(images) if hasattr(model, "predict") else model.transform(images))


@estimator_checks.parametrize_with_checks(
    [AOCScaleSpace((0, 2), image_shape=(-1,)), GranulometrySampler(image_shape=(-1,))],
    expected_failed_checks=lambda _: dict.fromkeys(
        [
            "check_transformer_general",
            "check_transformer_data_not_an_array",
            "check_methods_sample_order_invariance",
        ],
        ROW_FOR_ROW,
    ),
)
def test_pixel_transformers_pass_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [AOCScaleSpace, GranulometrySampler])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_pixel_transformers_pass_the_feature_name_checks(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind(image_shape=(-1,)))


@pytest.mark.parametrize("model", ESTIMATORS, ids=str)
def test_clones_stored_copies_and_threads_agree(model):
    random_state = np.random.get_state()[1].copy()  # noqa: NPY002
    fitted = clone(model).fit(SCENES[:2])
    expected = [output(fitted, [scene]) for scene in SCENES]
    stored = skops.io.dumps(fitted)
    untrusted = skops.io.get_untrusted_types(data=stored)
    assert all(name.startswith(("sklearn_areascale.", "numpy.")) for name in untrusted)
    for copy in (
        pickle.loads(pickle.dumps(fitted)),
        skops.io.loads(stored, untrusted),
        clone(fitted).fit(SCENES[:2]),
    ):
        np.testing.assert_array_equal(output(copy, SCENES[3:]), expected[3])
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            list(pool.map(lambda scene: output(fitted, [scene]), SCENES * 3)), expected * 3
        )
    np.testing.assert_array_equal(np.random.get_state()[1], random_state)  # noqa: NPY002


@pytest.mark.parametrize("model", TRANSFORMERS, ids=str)
def test_n_jobs_changes_nothing_and_verbose_shows_a_bar(model, capsys):
    expected = clone(model).fit_transform(SCENES)
    assert capsys.readouterr() == ("", "")
    np.testing.assert_array_equal(
        clone(model).set_params(n_jobs=-1, verbose=True).fit_transform(SCENES), expected
    )
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize("model", TRANSFORMERS, ids=str)
@pytest.mark.parametrize("as_table", [False, True])
def test_pandas_output_has_the_feature_names(model, as_table):
    X = pd.DataFrame([scene.ravel() for scene in SCENES], index=list("abcd")) if as_table else SCENES
    model = clone(model).set_params(image_shape=(160, 160) if as_table else None)
    frame = clone(model).set_output(transform="pandas").fit_transform(X)
    np.testing.assert_array_equal(frame, model.fit_transform(X))
    assert list(frame) == list(model.get_feature_names_out())


def test_pandas_output_for_one_image_held_as_a_data_frame():
    model = AOCScaleSpace().set_output(transform="pandas")
    pd.testing.assert_frame_equal(model.fit_transform(pd.DataFrame(SCENES[0])), model.transform(SCENES[0]))


def test_a_feature_union_sets_both_orders_side_by_side():
    parts = [AOCScaleSpace((50,), order) for order in ("open-close", "close-open")]
    union = make_union(*parts, n_jobs=2)
    np.testing.assert_array_equal(
        union.fit_transform(SCENES), np.hstack([part.fit_transform(SCENES) for part in parts])
    )
    assert list(union.get_feature_names_out()) == ["aocscalespace-1__scale_50", "aocscalespace-2__scale_50"]


def test_a_cached_pipeline_transforms_once(tmp_path, capsys):
    pipeline = make_pipeline(
        AOCScaleSpace(verbose=True), FuzzyCMeans(3, random_state=0), memory=str(tmp_path)
    )
    labels = pipeline.fit_predict(SCENES[0])
    assert capsys.readouterr().err
    np.testing.assert_array_equal(pipeline.fit_predict(SCENES[0]), labels)
    assert not capsys.readouterr().err


def test_a_grid_search_in_two_processes_finds_the_scales():
    search = GridSearchCV(
        make_pipeline(AOCScaleSpace(), KMeans(3, n_init=3, random_state=0)),
        {"aocscalespace__scales": [(0,), (0, 100, 500)]},
        scoring=clustering_accuracy_scorer,
        cv=2,
        n_jobs=2,
    ).fit(SCENES, LABEL_MAPS)
    assert search.best_params_ == {"aocscalespace__scales": (0, 100, 500)}


def test_textures_are_cross_predicted_in_two_processes():
    tiles = [
        texture[at : at + 64 + at // 8, :96]
        for texture in (data.brick(), data.grass(), data.gravel())
        for at in range(0, 384, 64)
    ]
    y = np.repeat(["brick", "grass", "gravel"], 6)
    pipeline = make_pipeline(HatFeatures(), StandardScaler(), RidgeClassifier())
    np.testing.assert_array_equal(cross_val_predict(pipeline, tiles, y, cv=3, n_jobs=2), y)


def test_weights_are_routed_past_the_transformer():
    weights = (LABEL_MAPS[0] > 0).ravel().astype(float)
    rows = AOCScaleSpace().fit_transform(SCENES[0])
    expected = FuzzyCMeans(2, random_state=0).fit(rows, sample_weight=weights).cluster_centers_
    with sklearn.config_context(enable_metadata_routing=True):
        clusterer = FuzzyCMeans(2, random_state=0).set_fit_request(sample_weight=True)
        make_pipeline(AOCScaleSpace(), clusterer).fit(SCENES[0], sample_weight=weights)
    np.testing.assert_array_equal(clusterer.cluster_centers_, expected)
