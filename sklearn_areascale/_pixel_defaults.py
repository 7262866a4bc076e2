"""What `PixelClassifier()` uses where it is given no transformer or no estimator."""

from sklearn.pipeline import FeatureUnion

from ._gaussian_features import GaussianFeatures
from ._hat_profiles import HatProfiles
from ._scribble_network import ScribbleNetwork


def default_transformer(channel_axis: int | None) -> FeatureUnion:
    """An unfitted pixel transformer."""
    hats, gaussians = HatProfiles(channel_axis=channel_axis), GaussianFeatures(channel_axis=channel_axis)
    return FeatureUnion([("hats", hats), ("gaussians", gaussians)])


def default_estimator() -> ScribbleNetwork:
    """An unfitted classifier that gives the same result on every run."""
    return ScribbleNetwork()
