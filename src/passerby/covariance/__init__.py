"""Region covariance descriptors, and the cascade of k-tangent models that classifies windows by them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
