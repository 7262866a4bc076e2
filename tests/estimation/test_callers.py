"""Calls of scikit-learn's tools that would be wrong in silence. These also fail if it renames a caller."""

import numpy as np
import pytest
from sklearn import model_selection as tools
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import f1_score, make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union

from sklearn_areascale import (
    AOCScaleSpace,
    ChannelTransformer,
    FuzzyCMeans,
    HatFeatures,
    ICMSegmenter,
    PixelClassifier,
)
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy_scorer, mean_iou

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


@pytest.mark.parametrize(
    "call",
    [
        lambda model: tools.cross_val_score(model, IMAGES, MAPS, cv=2),
        lambda model: tools.learning_curve(model, IMAGES, MAPS, cv=2, train_sizes=[1]),
        lambda model: tools.permutation_test_score(model, IMAGES, np.stack(MAPS), cv=2),
        lambda model: tools.validation_curve(
            model, IMAGES, None, param_name="featureunion__n_jobs", param_range=[1], cv=2
        ),
    ],
)
def test_nor_do_the_other_tools_use_it(call):
    with pytest.raises(ValueError, match="Without scoring"):
        call(make_pipeline(make_union(AOCScaleSpace(), AOCScaleSpace((0,)), n_jobs=2), KMeans(3)))


@pytest.mark.parametrize(
    "model", [PixelClassifier(), ICMSegmenter(), pipeline()], ids=["maps", "own", "rows"]
)
def test_a_search_whose_every_score_would_fail_picks_nothing(model):
    for scoring in ("accuracy", ["accuracy"], {"right": "accuracy"}, make_scorer(f1_score)):
        with pytest.raises(ValueError, match="cannot read label maps"):
            tools.GridSearchCV(model, {}, cv=2, scoring=scoring, refit=False).fit(IMAGES, MAPS)
    with pytest.raises(ValueError, match="y is None"):
        tools.GridSearchCV(model, {}, cv=2, scoring=clustering_accuracy_scorer).fit(IMAGES)


def test_a_metric_of_maps_can_be_made_a_scorer():
    model = PixelClassifier(AOCScaleSpace((8, 40)), GaussianNB())
    assert tools.cross_val_score(model, IMAGES, MAPS, cv=2, scoring=make_scorer(mean_iou)).min() > 0.5


def test_cross_val_predict_says_how_to_get_probabilities():
    with pytest.raises(ValueError, match="return_estimator=True"):
        tools.cross_val_predict(PixelClassifier(), IMAGES, MAPS, cv=2, method="predict_proba")


def test_new_channels_are_not_taken_for_a_stack():
    steps = ChannelTransformer(PCA(6)), AOCScaleSpace()
    with pytest.raises(ValueError, match="Set its channel_axis=-1"):
        make_pipeline(*steps).fit(np.dstack(IMAGES * 2))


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


@pytest.mark.parametrize("dtype", ["u1", "f8"])
@pytest.mark.parametrize("listed", [False, True])
def test_a_cache_is_not_given_masks(tmp_path, dtype, listed):
    image = np.ma.masked_less(IMAGES[0].astype(dtype), 64)
    with pytest.raises(ValueError, match="memory=None"):
        pipeline(memory=str(tmp_path)).fit([image] if listed else image)
    # Here the images never pass through the cache.
    inside = PixelClassifier(make_pipeline(AOCScaleSpace(), "passthrough", memory=str(tmp_path)), KMeans(2))
    assert inside.fit_predict(image).count() == image.count()
