"""Generated scenes with known labels, real images on demand, and a loader for folders of image files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
