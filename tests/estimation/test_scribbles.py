"""Which pixels of a label map count."""

import dask.array as da
import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import binary_erosion, gaussian_filter
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_areascale import AOCScaleSpace, ICMSegmenter, PixelClassifier
from sklearn_areascale._estimation import windows
from sklearn_areascale._estimation.images import read_images
from sklearn_areascale._estimation.scribbles import read_scribbles
from sklearn_areascale.datasets import make_coins
from sklearn_areascale.metrics import clustering_accuracy, clustering_accuracy_scorer, mean_iou_scorer

IMAGE, TRUTH = make_coins(random_state=0)
ROWS, COLUMNS = np.indices(IMAGE.shape)
STROKES = {
    "rows": ROWS % 20 == 0,
    "close rows": ROWS % 5 == 0,
    "diagonals": np.arange(IMAGE.size).reshape(IMAGE.shape) % 25 == 0,
    "brush": COLUMNS % 40 < 6,
    "boxes": (ROWS % 50 < 16) & (COLUMNS % 50 < 16),
    "clicks": np.random.default_rng(0).random(IMAGE.shape) < 0.003,
}


def model(**options):
    return PixelClassifier(AOCScaleSpace((0, 100, 500)), GaussianNB(), **options)


@pytest.mark.parametrize("drawn", STROKES.values(), ids=STROKES)
@pytest.mark.parametrize(
    ("blank", "dtype"), [(0, "u1"), (255, "u1"), (65535, "u2"), (99, "i8"), (-9999, "i2"), (0, "f4")]
)
def test_a_blank_is_not_learnt_as_a_class(drawn, blank, dtype):
    scribbles = np.where(drawn, TRUTH.astype(int) + 1, blank).astype(dtype)
    with pytest.raises(ValueError, match=f"Set unlabeled={blank}"):
        model().fit(IMAGE, scribbles)


@pytest.mark.parametrize("names", [[False, True], [0, 7], ["", "coin"]])
def test_strokes_of_one_class_are_refused(names):
    scribbles = np.array(names)[(binary_erosion(TRUTH > 0, iterations=4) & (ROWS % 7 == 0)).astype(int)]
    with pytest.raises(ValueError, match=f"Set unlabeled={names[0]!r}"):
        model().fit(IMAGE, scribbles)
    with pytest.raises(ValueError, match="only one class"):
        model(unlabeled=names[0]).fit(IMAGE, scribbles)


@pytest.mark.parametrize("n_classes", [1, 2])
def test_faint_thin_objects_are_no_strokes(n_classes):
    truth = np.where(ROWS % 60 == 30, 1, np.where(COLUMNS % 80 == 40, n_classes, 0))
    noise = np.random.default_rng(0).normal(0, 20, truth.shape)
    image = gaussian_filter(np.array([0.0, 160, -160])[truth], 2) + noise
    assert len(model().fit(image, truth).classes_) == n_classes + 1


@pytest.mark.parametrize("truth", [(ROWS < 50) * (1 + (COLUMNS > 70)), (ROWS < 45) * (COLUMNS < 45) * 1])
def test_broad_classes_may_differ_in_texture_alone(truth):
    noise = np.random.default_rng(0).normal(size=truth.shape)
    image = np.choose(truth, [noise, gaussian_filter(noise, (1, 0)), gaussian_filter(noise, (0, 1))])
    assert len(model().fit(image, truth).classes_) == truth.max() + 1


def test_nor_is_it_scored_or_read_from_disk_as_one():
    scribbles = ((TRUTH + 1) * STROKES["rows"]).astype(np.uint8)
    pipeline = make_pipeline(AOCScaleSpace(), KMeans(3)).fit(IMAGE)
    for call in (
        lambda: model().fit(IMAGE, TRUTH).score(IMAGE, scribbles),
        lambda: model(unlabeled=255).fit(IMAGE, scribbles),
        lambda: model().fit(IMAGE, PIL.Image.fromarray(scribbles)),
        lambda: model().fit(da.from_array(IMAGE), da.from_array(scribbles)),
        lambda: mean_iou_scorer(pipeline, IMAGE, scribbles),
    ):
        with pytest.raises(ValueError, match="Set unlabeled=0"):
            call()
    assert_array_equal(model(unlabeled=0).fit(IMAGE, scribbles).classes_, [1, 2, 3])
    assert_array_equal(model(unlabeled=None).fit(IMAGE, scribbles).classes_, [0, 1, 2, 3])


@pytest.mark.parametrize("side", [100, 400])
def test_a_dense_map_may_have_a_background_of_zero(side):
    image, truth = make_coins((side, side), counts=1, random_state=0)
    assert model().fit(image, truth.astype(np.uint8)).score(image, truth) > 0.98


@pytest.mark.parametrize("name", ["superalloy", "ebc", "uhcs", "wbc"])
def test_real_dense_maps_pass_and_real_sparse_ones_do_not(real_data, name):
    for number in "123":
        image, dense, sparse = (
            np.asarray(PIL.Image.open(real_data("pixels") / name / part / f"{number}.png"))
            for part in ("images", "labels", "training")
        )
        batch = read_images(image, channel_axis=-1 if image.ndim == 3 else None)
        assert len(read_scribbles(batch, np.maximum(dense, 1) - 1, -1, {}).labels) == dense.size
        for label in np.unique(dense):
            read_scribbles(batch, dense == label, -1, {})
        with pytest.raises(ValueError, match="unlabeled=0"):
            read_scribbles(batch, sparse, -1, {})


def test_minus_one_is_left_out_of_every_score():
    sparse = np.where(COLUMNS < 40, -1, TRUTH.astype(int))
    pipeline = make_pipeline(AOCScaleSpace((0, 100, 500)), KMeans(3, random_state=0)).fit(IMAGE)
    assert clustering_accuracy_scorer(pipeline, IMAGE, sparse) > 0.99
    assert clustering_accuracy(sparse, pipeline.predict(IMAGE)) > 0.99
    segmenter = ICMSegmenter(2, random_state=0).fit(IMAGE)
    assert segmenter.score(IMAGE, sparse) == segmenter.score(IMAGE, np.ma.masked_equal(sparse, -1))


@pytest.mark.parametrize("scorer", [clustering_accuracy_scorer, mean_iou_scorer])
def test_the_scorers_are_routed_their_weights(scorer):
    wrong, weights = np.where(COLUMNS < 80, (TRUTH + 1) % 3, TRUTH), COLUMNS >= 80
    with config_context(enable_metadata_routing=True):
        clusterer = KMeans(3, random_state=0).set_fit_request(sample_weight=False)
        for scoring in (scorer, {"score": scorer}):
            scores = cross_validate(
                make_pipeline(AOCScaleSpace((0, 100, 500)), clusterer),
                *([IMAGE], [wrong]),
                scoring=scoring,
                cv=[([0], [0])],
                params={"sample_weight": [weights]},
            )
            assert scores["test_score"][0] > 0.97


class Frugal(GaussianNB):
    _max_rows, _n_sample_rows = 5000, 300

    def fit(self, X, y, sample_weight=None, image_rows=None):
        self.counts_, self.image_rows_ = np.bincount(y), image_rows
        return super().fit(X, y, sample_weight)


def test_the_default_classifier_learns_the_same_from_dask(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_PIXELS", 2**13)
    scribbles = (TRUTH + 1) * (STROKES["rows"] & (ROWS > 70))
    eager = PixelClassifier(unlabeled=0).fit(IMAGE, scribbles)
    lazy = PixelClassifier(unlabeled=0, n_jobs=2).fit(da.from_array(IMAGE, 70), scribbles)
    assert_array_equal(lazy.predict_proba(da.from_array(IMAGE, 50)), eager.predict_proba(IMAGE))


def test_a_classifier_may_ask_for_fewer_rows_and_for_a_sample():
    labels = np.where((TRUTH == 1) & (ROWS > 60), -1, TRUTH.astype(int))
    counts = np.bincount(labels[labels >= 0])
    fitted = PixelClassifier(AOCScaleSpace((0,)), Frugal()).fit(IMAGE, labels, [2]).estimator_
    assert 4997 <= fitted.counts_.sum() <= 5000 and fitted.counts_[1] == counts[1]
    assert_allclose(fitted.class_count_, 2 * counts)
    assert fitted.image_rows_.shape == (300, 1)
    assert fitted.image_rows_.mean() == pytest.approx(IMAGE.mean(), rel=0.1)
