"""Which pixels of a label map count."""

import dask.array as da
import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, grey_dilation
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV, cross_validate, permutation_test_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_areascale import AOCScaleSpace, ICMSegmenter, PixelClassifier
from sklearn_areascale._pixels import training, windows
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
@pytest.mark.parametrize(("blank", "dtype"), [(0, "u1"), (0, "f4"), ("", "U1"), ("", object), (0, object)])
def test_zero_is_asked_about_however_little_there_is(drawn, blank, dtype):
    for labelled in (drawn, ~drawn):
        names = np.array([blank, *("abc" if blank == "" else (1, 2, 3))], dtype)
        scribbles = names[(TRUTH + 1) * labelled]
        with pytest.raises(ValueError, match=f"Set unlabeled={blank!r}.*or unlabeled=None"):
            model().fit(IMAGE, scribbles)
    assert_array_equal(model(unlabeled=blank).fit(IMAGE, scribbles).classes_, names[1:])


@pytest.mark.parametrize(("blank", "dtype"), [(255, "u1"), (65535, "u2"), (7, "i8"), (-9999, "i2")])
def test_so_is_any_value_that_covers_nine_tenths(blank, dtype):
    scribbles = np.where(ROWS % 10 == 0, TRUTH.astype(int) + 1, blank).astype(dtype)
    with pytest.raises(ValueError, match=f"Set unlabeled={blank}"):
        model().fit(IMAGE, scribbles)
    scribbles[1, 0] = 1
    assert blank in model().fit(IMAGE, scribbles).classes_


def test_the_answer_that_is_offered_works_for_a_zero_among_text():
    scribbles = np.array([0, "a", "b", "c"], object)[(TRUTH + 1) * STROKES["rows"]]
    with pytest.raises(ValueError, match="Set unlabeled='0'"):
        model().fit(IMAGE, scribbles)
    assert model(unlabeled="0").fit(IMAGE, scribbles).classes_.tolist() == ["a", "b", "c"]


def test_none_is_asked_about():
    with pytest.raises(ValueError, match="set unlabeled=None"):
        model().fit(IMAGE, np.where(STROKES["rows"], TRUTH + 1, None))


def test_the_image_has_no_say():
    blobs = gaussian_filter(np.random.default_rng(0).normal(size=IMAGE.shape), 6)
    brushed = (blobs > 0.06) * 1 + (blobs < -0.06) * 2
    with pytest.raises(ValueError, match="Set unlabeled=0"):
        model().fit(blobs, brushed)


def test_indian_pines_own_map_is_asked_about(real_data):
    cube, labels = sorted((np.load(file) for file in real_data("indian_pines").glob("*.npy")), key=np.size)[
        ::-1
    ]
    with pytest.raises(ValueError, match="Set unlabeled=0"):
        model().fit(cube[..., :3], labels)


@pytest.mark.parametrize("hold", [np.asanyarray, da.from_array])
def test_nothing_is_asked_once_the_blank_is_known(hold):
    truth, image, corner = TRUTH.astype(int), hold(IMAGE), (ROWS == 0) & (COLUMNS == 0)
    for options, y in [
        ({"unlabeled": None}, truth),
        ({"unlabeled": -1}, truth),
        ({}, np.where(corner, -1, truth)),
        ({}, np.ma.array(truth, mask=corner)),
    ]:
        assert_array_equal(model(**options).fit(image, hold(y)).classes_, [0, 1, 2])
    assert_array_equal(model().fit(image, hold(TRUTH == 1)).classes_, [False, True])
    for y in (truth, PIL.Image.fromarray(TRUTH.astype(np.uint8))):
        with pytest.raises(ValueError, match="Set unlabeled=0"):
            model().fit(image, y)


def test_strokes_of_one_class_are_refused():
    with pytest.raises(ValueError, match="only one class"):
        model(unlabeled=0).fit(IMAGE, 7 * ((TRUTH > 0) & STROKES["rows"]))


def test_scores_and_clusterers_never_ask():
    scenes = [make_coins(random_state=seed) for seed in range(4)]
    images, loose = [image for image, _ in scenes], [grey_dilation(truth, 9) for _, truth in scenes]
    loose = [labels * (COLUMNS < 90) for labels in loose]
    clusterer, grid = PixelClassifier(AOCScaleSpace(), KMeans(3, random_state=0)), [(4000,), (100, 500)]
    for scoring in (None, mean_iou_scorer):
        search = GridSearchCV(
            clusterer, {"transformer__scales": grid}, cv=2, scoring=scoring, error_score="raise"
        )
        assert np.isfinite(search.fit(images, loose).cv_results_["mean_test_score"]).all()
    assert 0 < permutation_test_score(ICMSegmenter(2), images, np.stack(loose), cv=2, n_permutations=2)[0] < 1
    fitted = model().fit(IMAGE, TRUTH > 0)
    strokes = (TRUTH > 0) * STROKES["rows"].astype(int)
    assert fitted.score(IMAGE, strokes) == np.mean(fitted.predict(IMAGE) == strokes)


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
    def fit(self, X, y, sample_weight=None, image_rows=None):
        self.counts_, self.image_rows_ = np.bincount(y), image_rows
        return super().fit(X, y, sample_weight)


def test_the_default_classifier_learns_the_same_from_dask(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_PIXELS", 2**13)
    scribbles = (TRUTH + 1) * (STROKES["rows"] & (ROWS > 70))
    eager = PixelClassifier(unlabeled=0).fit(IMAGE, scribbles)
    lazy = PixelClassifier(unlabeled=0, n_jobs=2).fit(da.from_array(IMAGE, 70), scribbles)
    assert_array_equal(lazy.predict_proba(da.from_array(IMAGE, 50)), eager.predict_proba(IMAGE))


def test_a_semi_supervised_classifier_gets_fewer_rows_and_a_sample(monkeypatch):
    monkeypatch.setattr(training, "MAX_LABELLED_ROWS", 5000)
    monkeypatch.setattr(training, "N_IMAGE_ROWS", 300)
    labels = np.where((TRUTH == 1) & (ROWS > 60), -1, TRUTH.astype(int))
    counts = np.bincount(labels[labels >= 0])
    fitted = PixelClassifier(AOCScaleSpace((0,)), Frugal()).fit(IMAGE, labels, [2]).estimator_
    assert 4997 <= fitted.counts_.sum() <= 5000 and fitted.counts_[1] == counts[1]
    assert_allclose(fitted.class_count_, 2 * counts)
    assert fitted.image_rows_.shape == (300, 1)
    assert fitted.image_rows_.mean() == pytest.approx(IMAGE.mean(), rel=0.1)
