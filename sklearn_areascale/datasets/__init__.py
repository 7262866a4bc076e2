"""Image files in and out, generated scenes with known labels, and real images on demand."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
