"""Finds people from 10 pixels tall to full frame, in images and video, on a plain CPU."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
