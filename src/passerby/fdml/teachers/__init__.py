"""Descriptions of high-resolution windows: uint8 (n, rows, columns, 3 or 4) in, float32 (n, d) out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
