"""Labelled images, from any of the common formats, and detectors' results to score against them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
