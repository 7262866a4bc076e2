import pickle
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from sklearn_areascale import FuzzyCMeans
from sklearn_areascale._clustering.distinct_rows import merge_repeats
from sklearn_areascale.metrics import clustering_accuracy
from tests import fuzzy_definitions as literal

X, Y = make_blobs(300, centers=[[0, 0], [9, 0], [0, 12]], random_state=0)
both_metrics = pytest.mark.parametrize("metric", ["euclidean", "manhattan"])


@pytest.mark.filterwarnings("ignore:X has only 4 distinct points")
@estimator_checks.parametrize_with_checks([FuzzyCMeans(), FuzzyCMeans(3, 1.7, "manhattan", n_init=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_feature_name_and_output_checks(check):
    getattr(estimator_checks, check)("FuzzyCMeans", FuzzyCMeans(3, n_init=1))


@both_metrics
@pytest.mark.parametrize("m", [2, 1.4])
def test_methods_follow_the_definitions(metric, m):
    model = FuzzyCMeans(3, m, metric, random_state=0).fit(X)
    centres, manhattan = model.cluster_centers_, metric == "manhattan"
    assert_array_equal(model.labels_, Y)
    assert_allclose(model.predict_proba(X), literal.memberships(X, centres, m, manhattan))
    assert_allclose(model.transform(X), literal.costs(X, centres, manhattan) ** (1 if manhattan else 0.5))
    assert_allclose(model.objective_, literal.objective(X, np.ones(300), centres, m, manhattan))
    assert_allclose(model.score(X, sample_weight=Y), -literal.objective(X, Y, centres, m, manhattan))
    assert_array_equal(model.predict_proba(centres), np.eye(3))


@both_metrics
def test_the_objective_never_rises(metric):
    fits = [FuzzyCMeans(4, 2, metric, X[:4], max_iter=n, tol=0).fit(X) for n in range(1, 12)]
    objectives = np.array([fit.objective_ for fit in fits])
    assert (np.diff(objectives) <= 1e-9).all()
    assert objectives[-1] < objectives[0]
    assert fits[1].n_iter_ == 2


@pytest.mark.parametrize("seed", range(3))
def test_recovers_25_blobs_in_8_dimensions(seed):
    table, blobs = make_blobs(2500, 8, centers=25, cluster_std=0.5, random_state=seed)
    assert clustering_accuracy(blobs, FuzzyCMeans(25, random_state=seed).fit_predict(table)) == 1


@pytest.mark.parametrize("seed", range(2))
def test_a_wide_table_is_tried_on_few_components_and_finished_on_all(seed):
    table, blobs = make_blobs([200] * 11 + [50], 100, cluster_std=1, random_state=seed)
    model = FuzzyCMeans(12, random_state=seed).fit(table)
    assert clustering_accuracy(blobs, model.labels_) == 1
    pulls = literal.pulls(table, np.ones(len(table)), model.cluster_centers_, 2, False)
    assert_allclose(model.cluster_centers_, pulls.T @ table / pulls.sum(axis=0)[:, None], atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_finds_small_classes_beside_a_dominant_one(seed):
    table, classes = make_blobs([100_000, 1500, 4], centers=[[0, 0], [20, 0], [0, 900]], random_state=seed)
    assert clustering_accuracy(classes, FuzzyCMeans(3, random_state=seed).fit_predict(table)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_dominant_class_is_not_halved(seed):
    table, classes = make_blobs([80_000, 150, 300], centers=[[0, 0], [30, 0], [30, 30]], random_state=seed)
    auto, least = (FuzzyCMeans(3, n_init=n_init, random_state=seed).fit(table) for n_init in ("auto", 30))
    assert clustering_accuracy(classes, auto.labels_) == 1
    assert least.objective_ < auto.objective_


@pytest.mark.parametrize("noise", [0.8, 1.2, 1.7])
@pytest.mark.parametrize("level", [100, 100.3, 100.5])
def test_gaps_between_grey_levels_do_not_part_a_class(level, noise):
    classes = np.repeat([0, 1, 2], [100_000, *[int(70 * noise**2)] * 2])
    levels = np.random.default_rng(0).normal(level, noise, (len(classes), 1)).round()
    table = levels + np.array([[0, 0], [40, 0], [40, 40]])[classes]
    assert clustering_accuracy(classes, FuzzyCMeans(3, random_state=0).fit_predict(table)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_two_close_classes_are_not_merged_for_a_few_outliers(seed):
    table, classes = make_blobs([30_000, 30_000], centers=[[0], [4]], random_state=seed)
    table[:30] = 85
    assert clustering_accuracy(classes, FuzzyCMeans(2, random_state=seed).fit_predict(table)) > 0.97


def test_two_exact_levels_are_not_merged_for_a_few_outliers():
    table = np.repeat([0, 1, 12], [30_000, 30_000, 30])[:, None]
    labels = FuzzyCMeans(2, random_state=0).fit_predict(table)
    assert clustering_accuracy(table > 0, labels[:, None]) == 1


def test_medians_resist_outliers():
    table = np.r_[np.linspace(-1, 1, 99), np.linspace(9, 11, 99), [60] * 4][:, None]
    fits = [FuzzyCMeans(2, 2, metric, [[0], [10]]).fit(table) for metric in ("manhattan", "euclidean")]
    assert abs(fits[0].cluster_centers_[1, 0] - 10) < 0.1 < abs(fits[1].cluster_centers_[1, 0] - 10)


@both_metrics
def test_weights_equal_repeats(metric):
    counts = np.random.default_rng(0).integers(0, 60, len(X))
    weighted = FuzzyCMeans(4, metric=metric, random_state=0).fit(X, sample_weight=counts)
    repeated = FuzzyCMeans(4, metric=metric, random_state=0).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert_allclose(weighted.objective_, repeated.objective_)


def test_repeats_are_merged_only_where_it_pays():
    rows, ones = np.random.default_rng(0).random((20_000, 2)), np.ones(20_000)
    assert merge_repeats(rows, ones)[0] is rows
    assert_array_equal(merge_repeats(np.tile(rows[:2000], (10, 1)), ones)[1], np.full(2000, 10))
    rows[:10_000] = 0
    assert merge_repeats(rows, ones)[0] is rows


@both_metrics
def test_threads_change_nothing(metric):
    table = make_blobs(140_000, random_state=0)[0]
    one, two = (FuzzyCMeans(3, 2, metric, n_init=1, random_state=0, n_jobs=n).fit(table) for n in (1, 2))
    assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    assert_array_equal(one.labels_, two.labels_)
    assert one.objective_ == two.objective_
    with ThreadPoolExecutor(3) as pool:
        for memberships in pool.map(two.predict_proba, [table] * 3):
            assert np.array_equal(memberships, one.predict_proba(table))


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_global_random_state_is_left_alone(init):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    FuzzyCMeans(3, init=init).fit(X)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@both_metrics
@pytest.mark.parametrize("m", [2, 1.01, 1.000001, 6])
@pytest.mark.parametrize(("factor", "offset"), [(1, 1e8), (1, -1e13), (1e300, 0), (1e-300, 0)])
def test_extreme_values_and_fuzzifiers(metric, m, factor, offset):
    table = X * factor + offset
    model = FuzzyCMeans(3, m, metric, n_init=3, random_state=0).fit(table)
    assert_array_equal(model.labels_, Y)
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert np.isfinite(model.transform(table)).all()


def test_rows_of_no_weight_and_the_size_of_weights_change_nothing():
    expected = FuzzyCMeans(3, random_state=0).fit(X).cluster_centers_
    for weight in (1e-320, 1e308):
        model = FuzzyCMeans(3, random_state=0).fit([*X, [1e300, 0]], sample_weight=[weight] * 300 + [0])
        assert_allclose(model.cluster_centers_, expected)


@both_metrics
@pytest.mark.parametrize("n_distinct", [1, 2])
@pytest.mark.parametrize("n_rows", [6, 9000])
def test_fewer_distinct_points_than_clusters(metric, n_distinct, n_rows):
    table = np.arange(n_rows)[:, None] % n_distinct
    with pytest.warns(ConvergenceWarning, match=f"only {n_distinct} distinct points"):
        model = FuzzyCMeans(4, metric=metric).fit(table)
    assert_allclose(model.predict_proba(table).max(axis=1), n_distinct / 4)
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert clustering_accuracy(table, model.labels_) == 1


def test_any_layout_gives_the_same_result():
    unaligned = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    unaligned[:] = X
    expected = FuzzyCMeans(3, random_state=0).fit(X).cluster_centers_
    for table in (X.astype(">f8"), np.asfortranarray(X), X.repeat(2, 1)[:, ::2], unaligned, np.ma.array(X)):
        table.flags.writeable = False
        assert_array_equal(FuzzyCMeans(3, random_state=0).fit(table).cluster_centers_, expected)


@pytest.mark.parametrize(
    ("parameters", "table", "message"),
    [
        ({"m": 1}, X, "m must be greater than 1"),
        ({"m": 0.8}, X, "m must be greater than 1"),
        ({"m": np.nan}, X, "m must be finite"),
        ({"n_clusters": 301}, X, "more clusters than samples"),
        ({"n_clusters": 2.5}, X, "n_clusters must be an instance of"),
        ({"n_init": 0}, X, "n_init"),
        ({"tol": -1}, X, "tol"),
        ({"metric": "cosine"}, X, "'euclidean' or 'manhattan'"),
        ({"init": "first"}, X, "init"),
        ({"init": X[:2]}, X, "init has shape"),
        ({}, X * [1, np.nan], "NaN"),
        ({}, np.ma.masked_less(X, 0), "masked values"),
        ({}, da.from_array(X), "Dask"),
    ],
)
def test_bad_input_is_named(parameters, table, message):
    with pytest.raises((ValueError, TypeError), match=message):
        FuzzyCMeans(**parameters).fit(table)


def test_sample_weight_is_routed():
    expected = FuzzyCMeans(2, random_state=0).fit(X, sample_weight=Y)
    with config_context(enable_metadata_routing=True):
        model = FuzzyCMeans(2, random_state=0).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(FunctionTransformer(), model.set_score_request(sample_weight=True))
        assert_array_equal(pipeline.fit_predict(X, sample_weight=Y), expected.labels_)
        assert_allclose(pipeline.score(X, sample_weight=Y), -expected.objective_)


def test_skops_round_trip():
    model = FuzzyCMeans(3).fit(X)
    loaded = skops.io.loads(skops.io.dumps(model), trusted=[FuzzyCMeans])
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_medians_where_the_default_integer_has_32_bits(monkeypatch):
    """As it has in NumPy 1 on Windows."""
    model, arange = FuzzyCMeans(3, metric="manhattan", random_state=0), np.arange
    expected = model.fit(X).cluster_centers_

    def narrow_arange(*args, dtype=None):
        values = arange(*args, dtype=dtype)
        return values.astype(np.int32) if dtype is None and values.dtype.kind == "i" else values

    monkeypatch.setattr(np, "arange", narrow_arange)
    assert_array_equal(model.fit(X).cluster_centers_, expected)


def test_verbose_counts_the_iterations(capsys):
    quiet = FuzzyCMeans(3, random_state=0).fit(X)
    assert not capsys.readouterr().err
    model = FuzzyCMeans(3, random_state=0, verbose=True).fit(X)
    assert f"{model.n_iter_}iteration" in capsys.readouterr().err
    assert_array_equal(model.cluster_centers_, quiet.cluster_centers_)
