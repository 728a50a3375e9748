"""The 16-bit and float files that Pillow would cut to their top eight bits, or cannot open."""

from collections.abc import Callable
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_deep_colour(image: Image.Image) -> bool:
    """Whether an opened file that is not yet decoded has several channels of 16 bits."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in np.atleast_1d(image.getexif().get(ExifTags.Base.BitsPerSample, 8))
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))


def read_deep_colour(file: BinaryIO, format: str) -> NDArray:
    import av

    decoder = cast(av.VideoCodecContext, av.CodecContext.create(format.lower(), "r"))
    decoder.thread_count = 1
    file.seek(0)
    return decoder.decode(av.Packet(file.read()))[0].to_ndarray(format="rgb48le")


def read_scientific_tiff(file: BinaryIO, check_size: Callable[[int, int], None]) -> tuple[NDArray, int]:
    """The first page's values, channels last, and its orientation."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        values = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        return values, int(page.tags.valueof("Orientation", 1))
