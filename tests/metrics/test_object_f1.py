"""The F1 of matched objects, against a literal definition, and as a scorer."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from skimage.measure import label
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from sklearn_areascale import AOCScaleSpace
from sklearn_areascale._base.estimators import ImageEstimator
from sklearn_areascale.metrics import object_f1, object_f1_scorer

pytestmark = pytest.mark.filterwarnings("error")
TRUE = np.zeros((3, 6, 8), int)
TRUE[:, :2, :2], TRUE[:, 3:, 3:] = 1, 2
# As a volume both objects are found. As a stack, five of the six are.
FOUND = TRUE.copy()
FOUND[0, :2, :2] = 0
AS_STACK = 10 / 11


class Echo(ImageEstimator):
    """Predicts the image itself, without its numbers above `most`."""

    _grey_levels = "any"

    def __init__(self, most=9, spacing=None, channel_axis=None, image_shape=None):
        self.most = most
        self.spacing = spacing
        self.channel_axis = channel_axis
        self.image_shape = image_shape

    def fit(self, X, y=None):
        self._read_images(X, y, reset=True)
        return self

    def predict(self, X):
        batch = self._read_images(X, reset=False)
        return batch.as_given([image.data[0] * (image.data[0] <= self.most) for image in batch.images])

    def score(self, X, y):
        return object_f1_scorer(self, X, y)


def objects_in(labels):
    if len(set(labels[labels > 0])) == 1:
        labels = label(labels > 0, connectivity=1)
    return [set(np.flatnonzero(labels == number)) for number in set(labels[labels > 0])]


def most_matches(trues, founds, iou):
    if not trues:
        return 0
    first, *rest = trues
    partners = [one for one in founds if len(first & one) / len(first | one) > iou]
    matched = [1 + most_matches(rest, [each for each in founds if each != one], iou) for one in partners]
    return max([most_matches(rest, founds, iou), *matched])


def literal_f1(true_images, found_images, iou):
    n_matches = n_objects = 0
    for true, found in zip(true_images, found_images, strict=True):
        unseen = set(np.flatnonzero(true == -1))
        founds = [one - unseen for one in objects_in(found) if len(one & unseen) <= len(one) / 2]
        n_matches += most_matches(objects_in(true), founds, iou)
        n_objects += len(objects_in(true)) + len(founds)
    return 2 * n_matches / n_objects if n_objects else 1


@pytest.mark.parametrize("seed", range(60))
def test_equals_the_literal_definition(seed):
    rng = np.random.default_rng(seed)
    trues, founds = [], []
    for _ in range(rng.integers(1, 4)):
        shape = [(14,), (4, 4), (2, 3, 3)][rng.integers(3)]
        true = rng.integers(-(seed % 2), rng.integers(1, 6), shape)
        other = rng.integers(0, rng.integers(1, 6), shape)
        trues.append(true)
        founds.append(3 * np.where(rng.random(shape) < rng.random(), true.clip(0), other))
    masked = [np.ma.MaskedArray(np.where(each < 0, np.nan, each), each < 0) for each in trues]
    for iou in (0, 0.1, 0.25, 0.5, 0.75):
        assert (
            object_f1(trues, founds, iou) == object_f1(masked, founds, iou) == literal_f1(trues, founds, iou)
        )


def test_the_matching_is_the_largest_and_not_the_greediest():
    assert object_f1([1, 1, 1, 1, 1, 2], [4, 3, 3, 3, 3, 3], 0.1) == 1


def test_a_match_needs_more_than_the_iou():
    assert object_f1([1, 1], [1, 0]) == 0 and object_f1([1, 1], [1, 0], 0.49) == 1


def test_a_bare_array_is_a_stack_and_a_volume_goes_in_a_list():
    assert object_f1(TRUE, FOUND) == object_f1(list(TRUE), FOUND) == AS_STACK
    assert object_f1([TRUE], [FOUND]) == object_f1(TRUE, [FOUND]) == object_f1(TRUE[None], FOUND[None]) == 1
    assert object_f1(TRUE[1], [FOUND[1]]) == 1


@pytest.mark.parametrize("value", [True, 1, 1.0, np.uint8(255)])
def test_a_binary_mask_is_its_connected_components(value):
    assert object_f1((TRUE > 0) * value, FOUND) == object_f1(TRUE, (FOUND > 0) * value) == AS_STACK
    assert object_f1(np.eye(3, dtype=bool) * value, np.diag([1, 2, 3])) == 1


def test_unlabelled_pixels_are_left_out():
    assert object_f1([1, 0, -1, -1, 0], [1, 0, 2, 2, 2]) == 1
    assert object_f1([1, 0, -1, 0, 0], [1, 0, 2, 2, 0]) == 2 / 3
    assert object_f1([1, 1, 1, 2], np.ma.masked_equal([5, 9, 9, 9], 9)) == 1
    assert object_f1([1, 1, 1, 2], [5, -1, -1, -1]) == 1


def test_no_objects():
    assert object_f1(0 * TRUE, 0 * TRUE) == 1
    assert object_f1(0 * TRUE, TRUE) == object_f1(TRUE, 0 * TRUE) == 0


def test_memory_grows_with_neither_the_numbers_nor_the_pairs():
    many = np.arange(40_000, dtype=np.uint64).reshape(200, 200)
    tracemalloc.start()
    score = object_f1(many + np.uint64(2**63), many + np.uint64(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == 1 and peak < 500 * many.size


@pytest.mark.parametrize(
    ("true", "found", "message"),
    [
        (TRUE, FOUND[:2], "true has 3 label images, but found has 2"),
        (TRUE[0], FOUND[0].T, r"shape \(6, 8\) in true, but \(8, 6\) in found"),
        (TRUE, FOUND / 2, "found must hold whole numbers, but has 0.5"),
        ([1, np.nan], [1, 1], "true must hold whole numbers, but has nan"),
        ([1, 1], [1, np.inf], "has inf"),
        (["a"], [1], "true must hold whole numbers"),
        (-TRUE, FOUND, "negative number -2"),
        ([], [], "empty"),
        (None, FOUND, "no array"),
        ([[1, 0], [0, 1]], np.eye(2), "one image or several signals"),
        (np.ones((8, 8, 3)), np.ones((8, 8, 3)), "colours"),
        ([-1, -1], [1, 0], "No pixel is left"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(true, found, message):
    with pytest.raises(ValueError, match=message):
        object_f1(true, found)


@pytest.mark.parametrize("iou", [-0.1, 1, 50, np.nan, "0.5", True])
def test_a_bad_iou_is_refused(iou):
    with pytest.raises((ValueError, TypeError), match="iou must be"):
        object_f1(TRUE, FOUND, iou)


def test_the_scorer_reads_images_as_the_estimator_does():
    assert Echo().fit(FOUND).score(FOUND, TRUE) == AS_STACK
    assert Echo(spacing=(2, 1, 1)).fit(FOUND).score(FOUND, TRUE) == 1
    assert Echo().fit([FOUND], [TRUE]).score(FOUND, TRUE) == 1
    colour, table = np.stack([FOUND] * 3, -1), FOUND.reshape(3, -1)
    assert Echo(channel_axis=-1).fit(colour).score(colour, TRUE) == AS_STACK
    assert Echo(image_shape=(6, 8)).fit(table).score(table, TRUE.reshape(3, -1)) == AS_STACK
    assert Echo().fit(FOUND).score(np.ma.MaskedArray(FOUND, TRUE != FOUND), TRUE) == 1


def test_the_scorer_looks_into_pipelines_and_searches():
    pipeline = make_pipeline(FunctionTransformer(np.abs), Echo(spacing=(2, 1, 1))).fit(-FOUND)
    assert object_f1_scorer(pipeline, -FOUND, TRUE) == 1
    search = GridSearchCV(Echo(), {"most": [1, 2]}, scoring=partial(object_f1_scorer, iou=0.9), cv=3)
    assert search.fit(FOUND, TRUE).best_params_ == {"most": 2}
    assert object_f1_scorer(search, FOUND, TRUE) == AS_STACK
    pixels = make_pipeline(AOCScaleSpace((0, 2)), DecisionTreeClassifier()).fit(FOUND, FOUND.ravel() > 0)
    assert object_f1_scorer(pixels, FOUND, TRUE) == AS_STACK


def test_the_scorer_prefers_numbered_objects_to_classes():
    class Classes:
        def predict(self, X):
            return X > 0

        def predict_objects(self, X):
            return X

    touching = np.array([[1, 1, 2, 2]])
    assert object_f1_scorer(Classes(), touching, touching) == 1
