"""HatFeatures as a scikit-learn transformer."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_areascale import HatFeatures


@parametrize_with_checks([HatFeatures(pooling, image_shape=(-1,)) for pooling in ("spectrum", "mean_shift")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
