import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_areascale import AOCScaleSpace, FuzzyCMeans, ICMSegmenter, PixelClassifier
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy, clustering_accuracy_scorer

SCALES = (0, 8, 40)


def scene(shape=(24, 26), seed=0):
    """Equally bright objects of two sizes, which SCALES tell apart exactly."""
    labels = make_coins(shape, areas=(20, 60), counts=1, random_state=seed)[1]
    return np.where(labels > 0, 200, 50).astype(np.uint8), labels


def tree(transformer=None, unlabeled=-1, **parameters):
    transformer = transformer or AOCScaleSpace(SCALES)
    return PixelClassifier(transformer, DecisionTreeClassifier(random_state=0), unlabeled, **parameters)


def fuzzy(transformer=None):
    return PixelClassifier(transformer or AOCScaleSpace(SCALES), FuzzyCMeans(3, n_init=1, random_state=0))


IMAGE, LABELS = scene()
SCRIBBLED = np.random.default_rng(0).random(IMAGE.shape) < 0.3
NO_DATA = (LABELS == 0) & (np.arange(26) % 7 == 0) & (np.arange(24)[:, None] % 5 == 0)
RAGGED = [list(part) for part in zip(*(scene((24, 26 + n // 2), n) for n in range(6)), strict=True)]
EQUAL = [list(part) for part in zip(*(scene(seed=n) for n in range(6)), strict=True)]


def row_checks(estimator):
    names = ["check_fit_score_takes_y", "check_pipeline_consistency"]
    names += ["check_sample_weights_shape"] * isinstance(estimator, PixelClassifier)
    return dict.fromkeys(names, "assumes one label or weight for each row, where there is one for each pixel")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        fuzzy(AOCScaleSpace((0, 2), image_shape=(-1,))).set_params(estimator__n_clusters=2),
        ICMSegmenter(2, image_shape=(-1,)),
    ],
    expected_failed_checks=row_checks,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [fuzzy(AOCScaleSpace(image_shape=(-1,))), ICMSegmenter(image_shape=(-1,))])
def test_column_names_are_checked(model):
    table = pd.DataFrame(np.random.default_rng(0).random((9, 40))).add_prefix("pixel")
    assert model.fit_predict(table).shape == table.shape
    assert_array_equal(model.feature_names_in_, table.columns)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table.iloc[:, ::-1])


@pytest.mark.parametrize(
    "estimator",
    [
        FuzzyCMeans(3),
        KMeans(3, random_state=0),
        GaussianMixture(3, random_state=0),
        AgglomerativeClustering(3),
        make_pipeline(StandardScaler(), AgglomerativeClustering(3)),
    ],
)
def test_any_clusterer(estimator):
    model = PixelClassifier(AOCScaleSpace(SCALES), estimator)
    labels = model.fit_predict(IMAGE)
    assert clustering_accuracy(LABELS, labels) == 1
    assert_array_equal(model.predict(IMAGE.T + 1), labels.T)
    assert model.score(*RAGGED) == 1
    assert hasattr(model, "predict_proba") == hasattr(estimator, "predict_proba")
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("names", "unlabeled"),
    [
        (np.array([0, 1, 2]), -1),
        (np.array([1, 2, 255], dtype="u1"), 0),
        (np.array([0, 1, 2], dtype=">u2"), 65535),
        (np.array([0.0, 1.0, 2.0]), np.nan),
        (np.array(["ground", "small", "large"]), ""),
        (np.array(["ground", "small", "large"], dtype=object), -1),
        (np.array([4, 5, 6], dtype=object), None),
    ],
)
def test_sparse_labels_of_any_type(names, unlabeled):
    scribbles = names[LABELS]
    scribbles[~SCRIBBLED] = unlabeled
    model = tree(unlabeled=unlabeled)
    assert_array_equal(model.fit_predict(IMAGE, scribbles), names[LABELS])
    assert_array_equal(model.classes_, np.sort(names))
    assert_array_equal(model.classes_[model.predict_proba(IMAGE).argmax(axis=-1)], names[LABELS])
    assert model.score(IMAGE, scribbles) == clustering_accuracy_scorer(model, IMAGE, scribbles) == 1
    masked = model.predict(np.ma.array(IMAGE, mask=NO_DATA))
    assert_array_equal(masked.mask, NO_DATA)
    assert_array_equal(masked.compressed(), names[LABELS][~NO_DATA])


@pytest.mark.parametrize("dtype", ["u1", "u2", "u8"])
def test_unsigned_maps_have_no_minus_one(dtype):
    labels = np.array([0, 1, np.iinfo(dtype).max // (2 if dtype == "u8" else 1)], dtype)[LABELS]
    model = tree().fit(IMAGE, labels)
    assert model.predict(IMAGE).dtype == dtype
    masked = model.predict(np.ma.array(IMAGE, mask=NO_DATA))
    assert_array_equal(masked.data[~NO_DATA], labels[~NO_DATA])
    assert (masked.data[NO_DATA] == (0 if dtype == "u8" else -1)).all()


def test_a_classifier_is_scored_without_matching():
    model = tree().fit(IMAGE, np.ma.array(LABELS, mask=~SCRIBBLED))
    swapped = np.array([0, 2, 1])[LABELS]
    assert model.score(IMAGE, swapped) == np.mean(LABELS == 0)
    assert model.score(IMAGE, swapped, sample_weight=LABELS > 0) == 0


def test_maps_come_in_the_form_of_the_images():
    model = tree().fit(*RAGGED)
    maps = model.predict(RAGGED[0])
    assert isinstance(maps, list)
    for actual, expected in zip(maps, RAGGED[1], strict=True):
        assert_array_equal(actual, expected)
    stack = np.stack(EQUAL[0])
    assert_array_equal(model.predict(stack), np.stack(EQUAL[1]), strict=True)
    assert model.predict_proba(stack).shape == (*stack.shape, 3)
    assert_array_equal(model.predict(PIL.Image.fromarray(IMAGE)), LABELS)
    flat = tree(AOCScaleSpace(SCALES, image_shape=IMAGE.shape))
    labels = np.reshape(EQUAL[1], (6, -1))
    assert_array_equal(flat.fit_predict(stack.reshape(6, -1), labels), labels)


def test_a_list_of_maps_is_an_ordinary_list_to_numpy():
    maps = tree().fit_predict(*EQUAL)
    for function in (np.mean, np.stack, np.concatenate, np.shape, np.unique, np.array):
        assert_array_equal(function(maps), function(EQUAL[1]))
    assert np.concatenate([maps, maps], axis=1).shape == (6, 48, 26)


def test_volumes_and_signals():
    volume, labels = scene((14, 15, 16))
    assert_array_equal(tree().fit_predict([volume], [labels])[0], labels)
    signal = np.repeat([0, 9, 0, 9, 0], [50, 10, 50, 45, 50])
    assert len(np.unique(fuzzy().fit_predict([signal])[0])) == 3
    with pytest.raises(ValueError, match="dimensions"):
        tree().fit([volume], [labels]).predict(IMAGE)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channels_are_found_through_pipelines_and_unions(axis):
    colour = np.stack([IMAGE * 0, IMAGE, 255 - IMAGE], axis=axis)
    union = make_union(AOCScaleSpace((0,), channel_axis=axis), AOCScaleSpace((40,), channel_axis=axis))
    for output in ("default", "pandas"):
        transformer = make_pipeline("passthrough", union, StandardScaler()).set_output(transform=output)
        assert_array_equal(tree(transformer).fit_predict(colour, np.where(SCRIBBLED, LABELS, -1)), LABELS)


def test_a_foreign_transformer():
    pixels = FunctionTransformer(lambda image: image.reshape(-1, 3))
    colour = np.eye(3)[LABELS]
    assert_array_equal(tree(pixels, channel_axis=-1).fit(colour, LABELS).predict(colour), LABELS)


def test_masked_pixels_take_no_part():
    image = np.ma.masked_equal(np.where(NO_DATA, -9999, IMAGE.astype(int)), -9999)
    model = fuzzy(make_pipeline(AOCScaleSpace(SCALES), StandardScaler())).fit(image)
    assert model.score(image, np.where(NO_DATA, 2, LABELS)) == 1
    assert (model.predict(image).data[NO_DATA] == -1).all()
    assert_array_equal(model.predict_proba(image).mask, np.dstack([NO_DATA] * 3))
    nothing = np.ma.masked_all((2, 5))
    assert model.predict_proba(nothing).shape == (2, 5, 3)
    assert [part.count() for part in model.predict([nothing, image])] == [0, image.count()]


def test_the_precision_may_differ_from_that_at_fit():
    for first, second in (("f4", "u1"), ("u1", "f4")):
        model = PixelClassifier(AOCScaleSpace(SCALES), KMeans(3, random_state=0)).fit(IMAGE.astype(first))
        assert model.score(IMAGE.astype(second), LABELS) == 1


def test_weights_reach_the_estimator():
    weights = np.random.default_rng(0).random(IMAGE.shape)
    rows = AOCScaleSpace(SCALES).fit_transform(IMAGE)[SCRIBBLED.ravel()]
    expected = DecisionTreeClassifier(random_state=0).fit(rows, LABELS[SCRIBBLED], weights[SCRIBBLED]).tree_
    scribbles = np.where(SCRIBBLED, LABELS, -1)
    assert_allclose(tree().fit(IMAGE, scribbles, weights).estimator_.tree_.value, expected.value)
    by_image = tree().fit([IMAGE, IMAGE], [LABELS, LABELS], sample_weight=[1, 4])
    assert by_image.estimator_.tree_.weighted_n_node_samples[0] == 5 * IMAGE.size
    with config_context(enable_metadata_routing=True):
        model = tree()
        model.estimator.set_fit_request(sample_weight=None)
        with pytest.raises(UnsetMetadataPassedError):
            model.fit(IMAGE, scribbles, sample_weight=weights)
        model.estimator.set_fit_request(sample_weight="trust")
        model.fit_predict(IMAGE, scribbles, trust=weights)
        assert_allclose(model.estimator_.tree_.value, expected.value)


def test_weights_are_routed_through_a_search():
    # With the large objects weightless, scale 0 is as good as any.
    weights = [labels != 2 for labels in RAGGED[1]]
    with config_context(enable_metadata_routing=True):
        model = tree().set_score_request(sample_weight=True)
        model.estimator.set_fit_request(sample_weight=True)
        search = GridSearchCV(model, {"transformer__scales": [(0,)]}, cv=2)
        assert search.fit(*RAGGED, sample_weight=weights).best_score_ == 1
        assert search.fit(*RAGGED).best_score_ < 1


@pytest.mark.parametrize("data", [RAGGED, EQUAL, [np.stack(part) for part in EQUAL]])
def test_cross_val_predict_gives_whole_maps(data):
    images, labels = data
    maps = cross_val_predict(tree(), images, labels, n_jobs=2)
    for actual, expected in zip(maps, labels, strict=True):
        assert_array_equal(actual, expected, strict=True)
    assert clustering_accuracy(labels, maps) == 1
    memberships = cross_val_predict(fuzzy(), images, method="predict_proba", cv=2)
    assert clustering_accuracy(labels, [part.argmax(axis=-1) for part in memberships]) == 1


def test_cross_val_predict_keeps_masked_pixels_apart():
    images, labels = [np.ma.array(IMAGE, mask=NO_DATA)] * 2, [LABELS] * 2
    assert_array_equal(cross_val_predict(tree(), images, labels, cv=2).mask, [NO_DATA] * 2)
    maps = cross_val_predict(tree(), np.ma.stack(images), labels, cv=2)
    assert_array_equal(np.ma.filled(maps, -1), [np.where(NO_DATA, -1, LABELS)] * 2)


def test_grid_search_on_many_images():
    search = GridSearchCV(tree(), {"transformer__scales": [(0,), SCALES]}, n_jobs=2).fit(*RAGGED)
    assert search.best_params_ == {"transformer__scales": SCALES}
    assert_array_equal(search.predict(IMAGE), LABELS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_grid_search_on_one_image():
    grid = {"transformer__scales": [(0,), SCALES]}
    search = GridSearchCV(fuzzy(), grid, cv=[([0], [0])]).fit([IMAGE], [LABELS])
    assert (search.best_index_, search.best_score_) == (1, 1)
    halves = [np.where(SCRIBBLED, LABELS, -1), np.where(SCRIBBLED, -1, LABELS)]
    search = GridSearchCV(tree(), grid, cv=2).fit([IMAGE, IMAGE], halves)
    assert (search.best_index_, search.best_score_) == (1, 1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("clusterer", [KMeans(3, random_state=0), FuzzyCMeans(3, n_init=1)])
def test_the_scorer_on_plain_pipelines(clusterer):
    grid = {"aocscalespace__scales": [(0,), SCALES]}
    pipeline = make_pipeline(AOCScaleSpace(), clusterer)
    search = GridSearchCV(pipeline, grid, scoring=clustering_accuracy_scorer, cv=2).fit(*RAGGED)
    assert (search.best_index_, search.best_score_) == (1, 1)
    assert clustering_accuracy_scorer(search, IMAGE, LABELS) == 1
    assert clustering_accuracy_scorer(search, IMAGE, LABELS * SCRIBBLED, sample_weight=SCRIBBLED) == 1

    colour = np.ma.array(np.dstack([IMAGE] * 3), mask=np.dstack([NO_DATA, NO_DATA & False, NO_DATA & False]))
    pipeline = make_pipeline(AOCScaleSpace(SCALES, channel_axis=-1), clusterer)
    labels = np.ma.array(np.where(NO_DATA | SCRIBBLED, 2, LABELS), mask=SCRIBBLED)
    for model in (pipeline, PixelClassifier(*pipeline)):
        scores = cross_val_score(model, [colour] * 2, [labels] * 2, scoring=clustering_accuracy_scorer, cv=2)
        assert_array_equal(scores, 1)
    rows = pipeline[0].fit_transform(colour)
    assert clustering_accuracy_scorer(clusterer.fit(rows), rows, LABELS[~NO_DATA]) == 1


@pytest.mark.parametrize(
    "model",
    [
        PixelClassifier(AOCScaleSpace(SCALES), LogisticRegression(), None),
        PixelClassifier(AOCScaleSpace(SCALES), AgglomerativeClustering(3)),
        ICMSegmenter(2),
    ],
)
def test_stored_and_shared_models_predict_alike(model):
    expected = model.fit_predict(IMAGE, LABELS)
    ours = [PixelClassifier, AOCScaleSpace, ICMSegmenter]
    copies = [pickle.loads(pickle.dumps(model)), skops.io.loads(skops.io.dumps(model), trusted=ours)]
    with ThreadPoolExecutor(4) as pool:
        for labels in pool.map(lambda one: one.predict(IMAGE), [*copies, model, model]):
            assert_array_equal(labels, expected)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (tree(), (IMAGE,), "requires y"),
        (tree(), (IMAGE, LABELS.T), "Label map 0 has shape"),
        (tree(), (IMAGE, LABELS[:, 0]), "image_shape"),
        (tree(), (IMAGE, LABELS * 0 - 1), "labels no pixel"),
        (tree(), (IMAGE, np.where(SCRIBBLED, LABELS, np.nan)), "unlabeled=numpy.nan"),
        (tree(), (IMAGE, LABELS, LABELS.T), "sample_weight must be laid out like y"),
        (fuzzy(), (np.dstack([IMAGE] * 3),), "channel_axis"),
        (tree(AOCScaleSpace(channel_axis=1), channel_axis=0), (IMAGE, LABELS), "Set it on one"),
        (fuzzy(), (np.ma.masked_all((5, 5)),), "Every pixel"),
        (fuzzy(StandardScaler()), (IMAGE,), "one row for each pixel"),
        (fuzzy(make_union(AOCScaleSpace(), AOCScaleSpace(channel_axis=0))), (IMAGE,), "read X alike"),
        (PixelClassifier(AOCScaleSpace(), LinearRegression()), (IMAGE, LABELS), "clusterer or a classifier"),
        (PixelClassifier(LogisticRegression(), AOCScaleSpace()), (IMAGE, LABELS), "transform method"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(*arguments)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("form", [lambda one: one, lambda one: [one, one], lambda one: np.stack([one, one])])
def test_label_maps_show_where_the_channels_are(axis, form):
    colour = np.stack([IMAGE * 0, IMAGE, 255 - IMAGE], axis=axis)
    model = tree().fit(form(colour), form(LABELS))
    assert model.channel_axis_ == axis and model.transformer.channel_axis is None
    assert_array_equal(model.predict(colour), LABELS)
    assert model.fit(IMAGE, LABELS).channel_axis_ is None


@pytest.mark.parametrize("coloured", [False, True])
def test_no_arguments_are_needed(coloured, capsys):
    # The images differ in size, and the second lacks a class.
    images = [np.dstack([image, image // 2, 255 - image]) if coloured else image for image in RAGGED[0][1:3]]
    maps = [RAGGED[1][1].astype(int), np.where(RAGGED[1][2] == 1, -1, RAGGED[1][2].astype(int))]
    quiet, loud = PixelClassifier().fit(images, maps), PixelClassifier(n_jobs=2, verbose=True)
    expected = quiet.predict_proba(images[0])
    assert capsys.readouterr() == ("", "")
    assert_array_equal(loud.fit(images, maps).predict_proba(images[0]), expected)
    assert "1/1" in capsys.readouterr().err
    assert quiet.score(images, maps) > 0.9 and expected.shape == (*maps[0].shape, 3)
    with pytest.raises(ValueError, match="Give a label map for each image"):
        quiet.fit(IMAGE)


def test_the_default_parts_can_be_searched():
    names = [
        name for name in PixelClassifier().get_params() if name.endswith(("__connectivity", "__random_state"))
    ]
    grid = {name: [2] for name in names}
    assert {name.split("__")[0] for name in grid} == {"transformer", "estimator"}
    search = GridSearchCV(
        PixelClassifier(unlabeled=None), grid, cv=[([0], [0])], refit=False, error_score="raise"
    )
    assert search.fit([np.dstack([IMAGE] * 3)], [LABELS]).best_score_ > 0.9
    changed = PixelClassifier().set_params(**search.best_params_)
    assert {changed.get_params()[name] for name in names} == {2}
    assert 2 not in {PixelClassifier().get_params()[name] for name in names}


@pytest.mark.parametrize(
    ("X", "y", "shapes"),
    [
        (IMAGE, LABELS[1:], r"\(23, 26\).*\(24, 26\)"),
        (np.dstack([IMAGE] * 3), LABELS[1:], r"\(24, 26, 3\).*\(23, 26\)"),
        ([np.dstack([IMAGE] * 3)], [LABELS.T], r"\(24, 26, 3\).*\(26, 24\)"),
        ([IMAGE, IMAGE], [LABELS, LABELS.T], r"map 1.*\(26, 24\).*\(24, 26\)"),
        ([IMAGE, IMAGE], [LABELS], r"\(24, 26\).*\(1, 24, 26\)"),
        (IMAGE, np.dstack([LABELS] * 3), r"\(24, 26, 3\).*\(24, 26\).*each colour a number"),
    ],
)
def test_label_maps_that_do_not_fit_are_named_with_both_shapes(X, y, shapes):
    with pytest.raises(ValueError, match=shapes):
        PixelClassifier().fit(X, y)
