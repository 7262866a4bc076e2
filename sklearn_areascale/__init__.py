"""Area morphology for scikit-learn: classify pixels by object size, and textures by their hats."""

import lazy_loader

__version__ = "0.3.0"

# Names load on first use, so that `morphology` alone does not import scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
