"""Calls of scikit-learn's tools that would be wrong in silence. These also fail if it renames a caller."""

import functools

import numpy as np
import pytest
from sklearn import model_selection as tools
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from sklearn_areascale import (
    AOCScaleSpace,
    ChannelTransformer,
    FuzzyCMeans,
    HatFeatures,
    ICMSegmenter,
    PixelClassifier,
    SizeSegmenter,
    TextureClassifier,
)
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy, clustering_accuracy_scorer, mean_iou

SCENES = [make_coins((30, 32), areas=(20, 60), counts=1, random_state=seed) for seed in range(4)]
IMAGES, MAPS = map(list, zip(*SCENES, strict=True))
SCALES = {"aocscalespace__scales": [(0,), (8, 40)]}


def pipeline(last=None, **options):
    return make_pipeline(AOCScaleSpace((8, 40)), last or KMeans(3, random_state=0), **options)


@pytest.mark.parametrize("clusterer", [KMeans(3), FuzzyCMeans(3), GaussianMixture(3)], ids=str)
@pytest.mark.parametrize("y", [MAPS, None], ids=["labels", "none"])
@pytest.mark.parametrize("search", ["GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV"])
def test_scales_are_not_chosen_by_a_clusterers_own_score(clusterer, y, search):
    with pytest.raises(ValueError, match="scoring=clustering_accuracy_scorer"):
        getattr(tools, search)(pipeline(clusterer), SCALES, cv=2, n_jobs=2).fit(IMAGES, y)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        (
            {"features": "passthrough", "last": KMeans(3)},
            {"features": [AOCScaleSpace((0,)), AOCScaleSpace()]},
        ),
        (
            {"features": AOCScaleSpace(), "last": GaussianNB()},
            {"features__scales": [(0,)], "last": [KMeans()]},
        ),
        ({"features": AOCScaleSpace(), "pca": PCA(), "last": KMeans(3)}, {"pca__n_components": [1, 2]}),
        ({"inner": pipeline()}, {"inner__aocscalespace__scales": [(0,), (8,)]}),
        ({"inner": KMeans()}, {"inner": [pipeline(), pipeline()]}),
        ({"features": AOCScaleSpace(), "last": make_pipeline(PCA(), KMeans())}, {"last__pca": [PCA(1)]}),
    ],
)
def test_the_candidate_is_judged_and_not_the_template(steps, grid, n_jobs):
    with pytest.raises(ValueError, match="Without scoring"):
        tools.GridSearchCV(Pipeline(list(steps.items())), grid, cv=2, n_jobs=n_jobs).fit(IMAGES)


def test_nor_is_a_curve_drawn_over_features_by_it():
    model = make_pipeline(make_union(AOCScaleSpace(), AOCScaleSpace((0,)), n_jobs=2), KMeans(3))
    with pytest.raises(ValueError, match="Without scoring"):
        tools.validation_curve(model, IMAGES, None, param_name="featureunion__n_jobs", param_range=[1], cv=2)


@pytest.mark.parametrize("y", [MAPS, None], ids=["labels", "none"])
def test_whole_clusterers_may_be_searched(y):
    grid = {"kmeans": [KMeans(1), KMeans(3, random_state=0)]}
    assert tools.GridSearchCV(pipeline(), grid, cv=2).fit(IMAGES, y).best_index_ == 1


def test_a_template_that_no_candidate_keeps_is_not_refused():
    template = Pipeline([("features", HatFeatures()), ("last", KMeans(2))])
    grid = {"features__image_shape": [(30, 32)], "last": [KNeighborsClassifier(1)]}
    table = np.reshape([IMAGES[0], 255 - IMAGES[0]] * 2, (4, -1))
    assert tools.GridSearchCV(template, grid, cv=2).fit(table, [0, 1, 0, 1]).best_score_ == 1


def flat_accuracy(true, predicted, metric):
    return metric(np.ravel(true), np.ravel(predicted))


class FlatScorer:
    def __init__(self, metric):
        self.metric = metric

    def __call__(self, model, X, y):
        return flat_accuracy(y, model.predict(X), self.metric)


def test_a_scorer_may_flatten_the_maps_for_one_of_scikit_learns_metrics():
    model = PixelClassifier(AOCScaleSpace((8, 40)), GaussianNB(), None)
    wrapped = functools.wraps(accuracy_score)(lambda *maps: flat_accuracy(*maps, accuracy_score))
    for scoring in (FlatScorer(accuracy_score), make_scorer(wrapped)):
        assert tools.cross_val_score(model, IMAGES, MAPS, cv=2, scoring=scoring).min() > 0.9


def pooled(rows):
    return rows.reshape(-1, IMAGES[0].size, rows.shape[1]).mean(axis=1)


@pytest.mark.parametrize("last", [KNeighborsClassifier(1), KMeans(2, random_state=0)], ids=str)
def test_a_pipeline_may_pool_the_rows_of_each_image(last):
    images, y = [IMAGES[0], 255 - IMAGES[0]] * 2, [0, 1, 0, 1]
    model = make_pipeline(AOCScaleSpace(), FunctionTransformer(pooled), last)
    assert clustering_accuracy(y, tools.cross_val_predict(model, images, y, cv=2)) == 1


def test_a_function_that_does_not_pool_them_is_found_out():
    model = make_pipeline(AOCScaleSpace(), FunctionTransformer(lambda rows: rows * 2), KMeans(2))
    with pytest.raises(ValueError, match="Use PixelClassifier"):
        tools.cross_val_predict(model, IMAGES, cv=2)


def test_a_metric_of_maps_can_be_made_a_scorer():
    model = PixelClassifier(AOCScaleSpace((8, 40)), GaussianNB(), None)
    assert tools.cross_val_score(model, IMAGES, MAPS, cv=2, scoring=make_scorer(mean_iou)).min() > 0.5


@pytest.mark.parametrize("form", [list, np.stack])
@pytest.mark.parametrize("wrap", [lambda step: step, make_pipeline], ids=["bare", "nested"])
@pytest.mark.parametrize("last", [AOCScaleSpace(), TextureClassifier(n_copies=1)], ids=str)
def test_new_channels_are_not_taken_for_a_stack_or_a_volume(last, wrap, form):
    cubes = form([np.dstack(IMAGES * 2), 255 - np.dstack(IMAGES * 2)])
    with pytest.raises(ValueError, match="Set its channel_axis=-1"):
        make_pipeline(wrap(ChannelTransformer(PCA(6))), wrap(last)).fit(cubes, [0, 1])
    told = make_pipeline(ChannelTransformer(PCA(6)), clone(last).set_params(channel_axis=-1))
    assert told.fit(cubes, [0, 1])[-1].n_channels_in_ == 6


def test_a_texture_classifier_tells_its_own_steps_where_new_channels_are():
    cubes = [np.dstack(IMAGES * 2), 255 - np.dstack(IMAGES * 2)]
    model = TextureClassifier(make_pipeline(ChannelTransformer(PCA(6)), HatFeatures()), n_copies=0)
    assert model.fit(cubes, [0, 1]).transformer_[-1].n_channels_in_ == 6


def test_a_pixel_table_is_not_taken_for_an_image():
    with pytest.raises(ValueError, match="pixel table"):
        make_pipeline(AOCScaleSpace(), AOCScaleSpace()).fit(IMAGES[0][:3, :3])


def test_searches_that_make_sense_are_left_alone():
    grid = {"gaussianmixture__n_components": [1, 3]}
    search = tools.GridSearchCV(pipeline(GaussianMixture(random_state=0)), grid, cv=2).fit(IMAGES)
    assert search.best_index_ == 1
    search = tools.GridSearchCV(pipeline(), SCALES, cv=2, scoring=clustering_accuracy_scorer)
    assert tools.cross_val_score(search, IMAGES, MAPS, cv=2).min() > 0.95
    textures = make_pipeline(HatFeatures(), KMeans(1))
    assert tools.cross_val_predict(textures, IMAGES, cv=2).shape == (4,)


@pytest.mark.parametrize("searched", [False, True])
def test_cross_val_predict_refuses_a_row_for_each_pixel(searched):
    search = tools.GridSearchCV(pipeline(), SCALES, cv=2, scoring=clustering_accuracy_scorer)
    with pytest.raises(ValueError, match="Use PixelClassifier"):
        tools.cross_val_predict(search if searched else pipeline(), IMAGES, MAPS, cv=2, n_jobs=2)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_cross_val_predict_keeps_the_masks_of_a_stack(n_jobs):
    stack = np.ma.masked_less(np.stack(IMAGES), 64)
    maps = tools.cross_val_predict(PixelClassifier(*pipeline()), stack, cv=2, n_jobs=n_jobs)
    assert stack.mask.any() and (maps.mask == stack.mask).all()


def test_the_type_of_a_prediction_does_not_depend_on_the_caller():
    stack, types = np.ma.masked_less(np.stack(IMAGES), 64), set()

    class Spy(PixelClassifier):
        def predict(self, X):
            types.add(type(maps := super().predict(X)))
            return maps

    tools.cross_val_predict(Spy(*pipeline()), stack, cv=2)
    assert np.ma.isMaskedArray(Spy(*pipeline()).fit(stack).predict(stack)) and len(types) == 1


@pytest.mark.parametrize(
    ("model", "image"),
    [
        (ICMSegmenter(), IMAGES[0]),
        (PixelClassifier(AOCScaleSpace(), GaussianNB()), IMAGES[0]),
        (PixelClassifier(), np.dstack(IMAGES[:3])),
    ],
)
@pytest.mark.parametrize("tool", [tools.cross_val_score, tools.cross_val_predict])
def test_one_image_is_not_cut_into_strips(model, image, tool):
    with pytest.raises(ValueError, match="strips"):
        tool(model, image, MAPS[0])


def test_nor_is_it_in_a_search_or_as_a_volume():
    template = Pipeline([("segmenter", "passthrough")])
    with pytest.raises(ValueError, match="strips"):
        tools.GridSearchCV(template, {"segmenter": [ICMSegmenter()]}, scoring=FlatScorer(max)).fit(IMAGES[0])
    with pytest.raises(ValueError, match="strips"):
        tools.cross_val_score(SizeSegmenter(spacing=(2, 1, 1)), np.stack(IMAGES), np.stack(MAPS), cv=2)


@pytest.mark.parametrize("dtype", ["u1", "f8"])
@pytest.mark.parametrize("listed", [False, True])
def test_a_cache_is_not_given_masks(tmp_path, dtype, listed):
    image = np.ma.masked_less(IMAGES[0].astype(dtype), 64)
    with pytest.raises(ValueError, match="memory=None"):
        pipeline(memory=str(tmp_path)).fit([image] if listed else image)
    # Here the images never pass through the cache.
    inside = PixelClassifier(make_pipeline(AOCScaleSpace(), "passthrough", memory=str(tmp_path)), KMeans(2))
    assert inside.fit_predict(image).count() == image.count()
